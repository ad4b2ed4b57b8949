#pragma once

namespace ingot::standin {

class Machine;

/// Resets `machine` as the INGOT_STANDIN_* variables say. A bad value leaves it with no GPU.
void configureFromEnvironment(Machine &machine);

} // namespace ingot::standin
