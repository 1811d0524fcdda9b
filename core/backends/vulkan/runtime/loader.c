/* volk opens the Vulkan loader at run time, so that libtnp loads where there is none. */
#define VOLK_IMPLEMENTATION
#include <volk.h>
