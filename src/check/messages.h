/* The checked forms of the point-to-point calls. */
#pragma once

#include "check/check.h"
#include "p2p/exchange.h"
#include "p2p/p2p.h"
#include "p2p/probe.h"

STAND_IN(p2p_send);
STAND_IN(p2p_isend);
STAND_IN(p2p_send_init);
STAND_IN(p2p_receive);
STAND_IN(p2p_ireceive);
STAND_IN(p2p_receive_init);
STAND_IN(p2p_exchange);
STAND_IN(p2p_iexchange);
STAND_IN(p2p_probe);
STAND_IN(p2p_receive_matched);
STAND_IN(p2p_ireceive_matched);
