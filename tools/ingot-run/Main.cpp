#include "tools/client/CommandLine.h"
#include "tools/client/Invocation.h"
#include "tools/client/Observation.h"

using namespace ingot::client;

static Status run(const InvocationFlags &flags, Observation &observation) {
  if (flags.listDevices)
    return printDevices();
  INGOT_TRY_ASSIGN(Invocation invocation, Invocation::prepare(flags));
  INGOT_TRY_ASSIGN(Invocation::Tensors outputs, observation.callClosely(invocation));
  return invocation.deliver(outputs, /*printRest=*/true);
}

int main(int argc, char **argv) {
  CommandLine commandLine(
      "ingot-run", "Calls a function of a compiled module, and prints or saves its outputs.",
      concat(valueHelp, "\n\nExample:\n"
                        "  ingot-run model.ingot --input=@image.npy --output=@scores.npy"));
  InvocationFlags flags;
  flags.declare(commandLine);
  Observation observation;
  observation.declare(commandLine);
  return commandLine.run(
      argc, argv, [&] { return observation.run(flags, [&] { return run(flags, observation); }); });
}
