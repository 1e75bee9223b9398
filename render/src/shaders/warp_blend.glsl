// Warps a view's picture for a projector, blends it in linear light, and lifts its black.
VARYING vec4 v_source_and_screen;
VARYING vec3 v_gain;

#ifdef VERTEX
layout(location = 0) in vec3 a_position;
layout(location = 3) in vec4 a_uvs;
layout(location = 4) in vec4 a_color;

void main() {
    vec2 point = vec2(a_position.x * x_scale, a_position.y);
    v_source_and_screen = vec4(a_uvs.x, 1.0 - a_uvs.y, point * vec2(0.5, -0.5) + 0.5);
    v_gain = a_color.rgb;
    gl_Position = vec4(point, 0.0, 1.0);
}
#else
uniform sampler2D source;
// The high bytes of the blend mask and of the black mask, and then their low bytes, on the first four units.
uniform sampler2D base_color_map;
uniform sampler2D metallic_roughness_map;
uniform sampler2D normal_map;
uniform sampler2D occlusion_map;

// A sampler may round what it filters to 8 bits, which would drown the low byte.
vec3 filtered(sampler2D image) {
    ivec2 size = textureSize(image, 0);
    vec2 at = clamp(v_source_and_screen.zw * vec2(size) - 0.5, vec2(0.0), vec2(size - 1));
    ivec2 first = ivec2(at);
    ivec2 last = min(first + 1, size - 1);
    vec2 share = fract(at);
    vec3 upper = mix(texelFetch(image, first, 0).rgb, texelFetch(image, ivec2(last.x, first.y), 0).rgb, share.x);
    vec3 lower = mix(texelFetch(image, ivec2(first.x, last.y), 0).rgb, texelFetch(image, last, 0).rgb, share.x);
    return mix(upper, lower, share.y);
}

vec3 mask(sampler2D high, sampler2D low, float bytes, float power) {
    vec3 value = bytes > 1.0 ? (filtered(high) * 256.0 + filtered(low)) / 257.0
                             : textureLod(high, v_source_and_screen.zw, 0.0).rgb;
    return pow(max(value, 1e-20), vec3(power));
}

// Bayer's 4 by 4 pattern, within half of one of the window's 256 levels either way.
float dither() {
    ivec2 at = ivec2(gl_FragCoord.xy);
    int crossed = at.x ^ at.y;
    int rank = (crossed & 1) * 8 + (at.y & 1) * 4 + (crossed & 2) + (at.y & 2) / 2;
    return (float(rank) - 7.5) / (16.0 * 255.0);
}

void main() {
    vec2 uv = v_source_and_screen.xy;
    vec3 color = max(abs(uv.x - 0.5), abs(uv.y - 0.5)) <= 0.5001 ? textureLod(source, uv, 0.0).rgb : vec3(0.0);
    vec3 signal = mix(color * 12.92, 1.055 * pow(max(color, 1e-9), vec3(1.0 / 2.4)) - 0.055, step(0.0031308, color));
    vec3 blend = mask_bytes.x > 0.0 ? mask(base_color_map, normal_map, mask_bytes.x, mask_gamma) : vec3(1.0);
    // Where projectors overlap, their blacks add up already.
    vec3 lift = black_level * (mask_bytes.y > 0.0 ? mask(metallic_roughness_map, occlusion_map, mask_bytes.y, black_gamma)
                                                  : step(0.998, blend));
    vec3 light = mix(pow(max(signal * v_gain, 1e-9), vec3(gamma)) * blend, vec3(1.0), lift);
    vec3 fed = pow(max(light, 1e-20), vec3(1.0 / gamma));
    // Rounding to the window's 8 bits would put back the bands that a 16-bit mask is there to avoid.
    if (max(mask_bytes.x, mask_bytes.y) > 1.0) {
        fed = max(fed + dither() * step(1e-5, 1.0 - blend + lift), 0.0);
    }
    out_color = vec4(from_srgb(fed), 1.0);
}
#endif
