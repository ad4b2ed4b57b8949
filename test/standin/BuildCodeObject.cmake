# Compiles the LLVM IR in SOURCE for CHIP, and embeds its bitcode as the compiler does.

function(run)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

file(READ "${SOURCE}" text)
if(CHIP MATCHES "^sm_")
  # Sources are written for AMD, and those that only ask for their position serve NVIDIA too.
  string(REPLACE "protected amdgpu_kernel" "ptx_kernel" text "${text}")
  string(REPLACE "amdgcn.workgroup.id" "nvvm.read.ptx.sreg.ctaid" text "${text}")
  string(REPLACE "amdgcn.workitem.id" "nvvm.read.ptx.sreg.tid" text "${text}")
  file(WRITE "${OUTPUT}.ll" "${text}")
  set(target -mtriple=nvptx64-nvidia-cuda -mcpu=${CHIP})
  run("${OPT}" ${target} "${OUTPUT}.ll" -o "${OUTPUT}.bc")
  run("${LLC}" ${target} "${OUTPUT}.bc" -o "${OUTPUT}")
  file(READ "${OUTPUT}.bc" digits HEX)
  file(APPEND "${OUTPUT}" "// ingot.bitcode ${digits}\n")
  return()
endif()

set(target -mtriple=amdgcn-amd-amdhsa -mcpu=${CHIP})
run("${OPT}" ${target} "${SOURCE}" -o "${OUTPUT}.bc")
file(WRITE "${OUTPUT}.ll" "
module asm \".pushsection .ingot.bitcode\"
module asm \".quad .Lend - .Lstart\"
module asm \".Lstart: .incbin \\22${OUTPUT}.bc\\22\"
module asm \".Lend: .popsection\"
${text}")
run("${LLC}" ${target} --amdhsa-code-object-version=5 -filetype=obj "${OUTPUT}.ll" -o "${OUTPUT}.o")
run("${LLD}" -shared --no-undefined "${OUTPUT}.o" -o "${OUTPUT}")
