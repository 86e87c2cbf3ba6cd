#pragma once

/* A new TUTTI_INTERFACE entry for what a host file's ifhn= names: an interface, one of its
 * addresses, or a name for one. NULL, after a verdict, if this host has none such. */
char *interface_entry(const char *name);
