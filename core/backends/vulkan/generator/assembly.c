#include "backends/vulkan/generator/assembly.h"

#include <spirv/unified1/spirv.h>
#include <string.h>

#include "backends/vulkan/generator/math_library.h"
#include "backends/vulkan/generator/shader_files.h"

static bool names_doubles(const char *text) {
  return strstr(text, "float64") || strstr(text, "complex128");
}

static void require_if(SourceText *source, bool wanted, const char *extension) {
  if (wanted)
    source_print(source, "#extension GL_%s : require\n", extension);
}

static void set_mode_if(SourceText *source, bool wanted, SpvCapability capability,
                        SpvExecutionMode mode, bool wide) {
  if (wanted)
    source_print(source,
                 "spirv_execution_mode(extensions = [\"SPV_KHR_float_controls\"], "
                 "capabilities = [%d], %d, %d);\n",
                 capability, mode, wide ? 64 : 32);
}

/* glslang can set each mode for only one float width, so a kernel that uses both sets it for
 * float64. */
static void append_float_controls(SourceText *source, const Traits *traits, bool wide) {
  bool specials = traits->keeps_specials[wide];
  set_mode_if(source, specials, SpvCapabilitySignedZeroInfNanPreserve,
              SpvExecutionModeSignedZeroInfNanPreserve, wide);
  set_mode_if(source, traits->keeps_subnormals[wide], SpvCapabilityDenormPreserve,
              SpvExecutionModeDenormPreserve, wide);
  set_mode_if(source, traits->rounds_to_nearest[wide], SpvCapabilityRoundingModeRTE,
              SpvExecutionModeRoundingModeRTE, wide);
  source_print(source, "const bool keeps_specials32 = bool(%d), keeps_specials64 = bool(%d);\n",
               specials && !wide, specials && wide);
}

void append_heading(SourceText *source, const Traits *traits, const char *kernel_text) {
  source_print(source, "#version 450\n");
  require_if(source, true, "EXT_control_flow_attributes");
  require_if(source, traits->float_controls, "EXT_spirv_intrinsics");
  require_if(source, traits->addresses, "EXT_buffer_reference");
  require_if(source, traits->addresses, "EXT_shader_explicit_arithmetic_types_int64");
  require_if(source, traits->narrow_storage, "EXT_shader_8bit_storage");
  require_if(source, traits->narrow_storage, "EXT_shader_16bit_storage");
  require_if(source, traits->subgroup_size > 1, "KHR_shader_subgroup_arithmetic");
  require_if(source, traits->subgroup_size > 1, "KHR_shader_subgroup_shuffle");
  append_float_controls(source, traits, traits->float64 && names_doubles(kernel_text));
  source_print(source,
               "#define HAS_ADDRESSES %d\n#define HAS_NARROW_STORAGE %d\n"
               "#define PARAMETER_BINDING %d\n#define PARAMETER_WORDS %d\n",
               traits->addresses, traits->narrow_storage, PARAMETER_BINDING, MAX_PARAMETER_WORDS);
}

tnp_status append_kernel(SourceText *source, const char *kernel_text) {
  SourceText expanded = {0};
  append_expanded(&expanded, kernel_text);
  append_expanded(source, "#include \"prelude.glsl\"\n");
  tnp_status status =
      expanded.failed ? TNP_OUT_OF_MEMORY : append_library_for(source, expanded.data);
  if (status == TNP_OK)
    source_append(source, expanded.data, expanded.length);
  source_free(&expanded);
  return status == TNP_OK ? source_status(source) : status;
}
