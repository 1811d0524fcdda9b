/* What the layers above may ask of the Vulkan back end. */
#ifndef TNP_VULKAN_VULKAN_H
#define TNP_VULKAN_VULKAN_H

/* Registers every usable GPU. Called at most once. */
void vulkan_discover(void);

#endif
