#pragma once

// A handle can be used only where all of its messages are complete, so actors include them all.
#include "actors/client_messages.hpp"
#include "actors/flow_messages.hpp"
#include "actors/kernel/messages.hpp"
#include "actors/link_messages.hpp"
#include "actors/names/messages.hpp"
