// Compiles vert.spv and frag.spv on the first Vulkan device, and prints how many instructions the second becomes.
// Bindings 0 and 1 are uniform blocks, and the rest are samplers.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan.h>

#define CHECK(CALL) if ((CALL) < 0) fprintf(stderr, "%s failed\n", #CALL), exit(1)
#define TYPE(NAME) .sType = VK_STRUCTURE_TYPE_##NAME
#define LOAD(NAME) PFN_##NAME NAME = (PFN_##NAME)vkGetDeviceProcAddr(device, #NAME)
enum { BINDINGS = 40, ATTRIBUTES = 8, MOST = 64 };

static VkDevice open_device(void) {
    VkApplicationInfo application = {TYPE(APPLICATION_INFO), .apiVersion = VK_API_VERSION_1_3};
    VkInstance instance;
    CHECK(vkCreateInstance(&(VkInstanceCreateInfo){TYPE(INSTANCE_CREATE_INFO), .pApplicationInfo = &application}, 0, &instance));
    VkPhysicalDevice gpu;
    uint32_t count = 1;
    CHECK(vkEnumeratePhysicalDevices(instance, &count, &gpu));
    VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR features = {
        TYPE(PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR), .pipelineExecutableInfo = VK_TRUE};
    const char *extension = VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME;
    VkDeviceQueueCreateInfo queue = {TYPE(DEVICE_QUEUE_CREATE_INFO), .queueCount = 1, .pQueuePriorities = &(float){1}};
    VkDeviceCreateInfo info = {TYPE(DEVICE_CREATE_INFO), .pNext = &features, .queueCreateInfoCount = 1,
        .pQueueCreateInfos = &queue, .enabledExtensionCount = 1, .ppEnabledExtensionNames = &extension};
    VkDevice device;
    CHECK(vkCreateDevice(gpu, &info, 0, &device));
    return device;
}

static VkPipelineShaderStageCreateInfo stage(VkDevice device, VkShaderStageFlagBits kind, const char *path) {
    static uint32_t words[1 << 18];
    FILE *file = fopen(path, "rb");
    CHECK(file ? 0 : -1);
    VkShaderModuleCreateInfo info = {TYPE(SHADER_MODULE_CREATE_INFO), .codeSize = fread(words, 1, sizeof words, file), .pCode = words};
    VkPipelineShaderStageCreateInfo made = {TYPE(PIPELINE_SHADER_STAGE_CREATE_INFO), .stage = kind, .pName = "main"};
    CHECK(vkCreateShaderModule(device, &info, 0, &made.module));
    return made;
}

static VkPipelineLayout layout(VkDevice device) {
    VkDescriptorSetLayoutBinding bindings[BINDINGS];
    for (int at = 0; at < BINDINGS; ++at) {
        VkDescriptorType type = at < 2 ? VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER : VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
        bindings[at] = (VkDescriptorSetLayoutBinding){at, type, 1, VK_SHADER_STAGE_ALL_GRAPHICS};
    }
    VkDescriptorSetLayoutCreateInfo of_set = {TYPE(DESCRIPTOR_SET_LAYOUT_CREATE_INFO), .bindingCount = BINDINGS, .pBindings = bindings};
    VkDescriptorSetLayout set;
    CHECK(vkCreateDescriptorSetLayout(device, &of_set, 0, &set));
    VkPipelineLayoutCreateInfo info = {TYPE(PIPELINE_LAYOUT_CREATE_INFO), .setLayoutCount = 1, .pSetLayouts = &set};
    VkPipelineLayout made;
    CHECK(vkCreatePipelineLayout(device, &info, 0, &made));
    return made;
}

static VkPipeline compile(VkDevice device) {
    VkVertexInputAttributeDescription attributes[ATTRIBUTES];
    for (int at = 0; at < ATTRIBUTES; ++at) {
        attributes[at] = (VkVertexInputAttributeDescription){at, 0, VK_FORMAT_R32G32B32A32_SFLOAT, 16 * at};
    }
    VkGraphicsPipelineCreateInfo info = {
        TYPE(GRAPHICS_PIPELINE_CREATE_INFO),
        .pNext = &(VkPipelineRenderingCreateInfo){TYPE(PIPELINE_RENDERING_CREATE_INFO), .colorAttachmentCount = 1,
            .pColorAttachmentFormats = &(VkFormat){VK_FORMAT_R16G16B16A16_SFLOAT}},
        .flags = VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR,
        .stageCount = 2,
        .pStages = (VkPipelineShaderStageCreateInfo[]){
            stage(device, VK_SHADER_STAGE_VERTEX_BIT, "vert.spv"), stage(device, VK_SHADER_STAGE_FRAGMENT_BIT, "frag.spv")},
        .pVertexInputState = &(VkPipelineVertexInputStateCreateInfo){TYPE(PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO),
            .vertexBindingDescriptionCount = 1, .pVertexBindingDescriptions = &(VkVertexInputBindingDescription){0, 16 * ATTRIBUTES},
            .vertexAttributeDescriptionCount = ATTRIBUTES, .pVertexAttributeDescriptions = attributes},
        .pInputAssemblyState = &(VkPipelineInputAssemblyStateCreateInfo){
            TYPE(PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO), .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST},
        .pViewportState = &(VkPipelineViewportStateCreateInfo){TYPE(PIPELINE_VIEWPORT_STATE_CREATE_INFO), .viewportCount = 1,
            .pViewports = &(VkViewport){0, 0, 64, 64, 0, 1}, .scissorCount = 1, .pScissors = &(VkRect2D){{0, 0}, {64, 64}}},
        .pRasterizationState = &(VkPipelineRasterizationStateCreateInfo){TYPE(PIPELINE_RASTERIZATION_STATE_CREATE_INFO), .lineWidth = 1},
        .pMultisampleState = &(VkPipelineMultisampleStateCreateInfo){TYPE(PIPELINE_MULTISAMPLE_STATE_CREATE_INFO), .rasterizationSamples = 4},
        .pColorBlendState = &(VkPipelineColorBlendStateCreateInfo){TYPE(PIPELINE_COLOR_BLEND_STATE_CREATE_INFO),
            .attachmentCount = 1, .pAttachments = &(VkPipelineColorBlendAttachmentState){.colorWriteMask = 15}},
        .layout = layout(device),
    };
    VkPipeline made;
    CHECK(vkCreateGraphicsPipelines(device, 0, 1, &info, 0, &made));
    return made;
}

int main(void) {
    VkDevice device = open_device();
    LOAD(vkGetPipelineExecutablePropertiesKHR);
    LOAD(vkGetPipelineExecutableStatisticsKHR);
    VkPipeline pipeline = compile(device);
    VkPipelineExecutablePropertiesKHR parts[MOST];
    VkPipelineExecutableStatisticKHR figures[MOST];
    for (int at = 0; at < MOST; ++at) {
        parts[at] = (VkPipelineExecutablePropertiesKHR){TYPE(PIPELINE_EXECUTABLE_PROPERTIES_KHR)};
        figures[at] = (VkPipelineExecutableStatisticKHR){TYPE(PIPELINE_EXECUTABLE_STATISTIC_KHR)};
    }
    uint32_t part_count = MOST, figure_count = MOST;
    CHECK(vkGetPipelineExecutablePropertiesKHR(device, &(VkPipelineInfoKHR){TYPE(PIPELINE_INFO_KHR), .pipeline = pipeline}, &part_count, parts));
    for (uint32_t part = 0; part < part_count; ++part) {
        if (parts[part].stages != VK_SHADER_STAGE_FRAGMENT_BIT) continue;
        VkPipelineExecutableInfoKHR which = {TYPE(PIPELINE_EXECUTABLE_INFO_KHR), .pipeline = pipeline, .executableIndex = part};
        CHECK(vkGetPipelineExecutableStatisticsKHR(device, &which, &figure_count, figures));
        for (uint32_t at = 0; at < figure_count; ++at) {
            if (!strcmp(figures[at].name, "Instructions")) printf("%lu\n", (unsigned long)figures[at].value.u64);
        }
    }
}
