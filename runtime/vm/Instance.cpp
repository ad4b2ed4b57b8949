#include "runtime/vm/Instance.h"

#include "runtime/vm/Context.h"

namespace ingot::runtime::vm {

StatusOr<Ref<Instance>> Instance::create(const format::Program &source, Environment environment) {
  INGOT_TRY_ASSIGN(Program program,
                   Program::verify(source, format::Group::Host, environment.devices.size()));
  auto instance = Ref<Instance>::adopt(new Instance(program, std::move(environment)));
  Context context(instance);
  for (uint32_t index : *source.initializers())
    INGOT_TRY(context.runWithRefs(program.function(index), {}));
  instance->surroundings.parameters.clear();
  instance->initialGlobals = std::move(context.globals);
  return instance;
}

} // namespace ingot::runtime::vm
