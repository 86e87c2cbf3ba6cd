/* The name service. A published name is a file in the folder that TUTTI_NAMES chooses. It counts
 * only while its publisher runs. */
#pragma once

int names_publish(const char *service, const char *port_name);
int names_unpublish(const char *service, const char *port_name);
int names_look_up(const char *service, char *port_name);
