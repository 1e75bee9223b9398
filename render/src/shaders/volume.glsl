// Marches a ray through a cube of 1 m, from its back faces, as far as the nearest solid surface.
#ifdef FRAGMENT
// The transfer function.
uniform sampler2D base_color_map;
// The depth of what is solid, in metres.
uniform sampler2D source;

const float STEP_VOXELS = 0.7;
const int MOST_STEPS = 8192;

vec4 classify(vec3 place, ivec3 size, float level) {
    return textureLod(base_color_map, vec2(sample_field(place, size, level).r * special.x + special.y, 0.5), 0.0);
}

void main() {
    vec3 ray = normalize(v_position);
    mat3 local_from_world = mat3(v_local_x, v_local_y, v_local_z);
    vec3 per_m = local_from_world * ray, start = v_eye_local + 0.5;
    vec3 inverse = 1.0 / mix(per_m, vec3(1e-20), lessThan(abs(per_m), vec3(1e-20)));
    vec3 enters = min(-start * inverse, (1.0 - start) * inverse), leaves = max(-start * inverse, (1.0 - start) * inverse);
    float depth_per_m = (clip_from_world * ray).z;
    float solid_m = texelFetch(source, ivec2(gl_FragCoord.x, size_px.y - gl_FragCoord.y), 0).r;
    float first_m = max(max(enters.x, enters.y), max(enters.z, near_m / depth_per_m));
    float length_m = min(min(leaves.x, leaves.y), min(leaves.z, solid_m / depth_per_m)) - first_m;
    start += per_m * first_m;

    ivec3 size = field_size();
    float voxels_per_m = length(per_m * vec3(size)), bias = level_bias(), coarsest = coarsest_level();
    vec3 sunward = local_from_world * to_sun;
    sunward /= length(sunward * vec3(size));
    vec4 sum = vec4(0.0);
    float gone_m = 0.0;
    for (int steps = 0; steps < MOST_STEPS && gone_m < length_m && sum.a < 0.995; ++steps) {
        float level = clamp(level_at(first_m + gone_m, size) + bias, 0.0, coarsest);
        // Most of the way through a level, one sample does.
        level = floor(level) + clamp(fract(level) * 4.0 - 3.0, 0.0, 1.0);
        float step_m = min(STEP_VOXELS * exp2(level) / voxels_per_m, length_m - gone_m);
        vec3 place = start + per_m * (gone_m + step_m / 2.0);
        vec4 here = classify(place, size, level);
        if (here.a > 0.0) {
            // What thins towards the sun is lit, and what thickens is shaded.
            float beyond = classify(place + sunward * exp2(level), size, level).a;
            float light = 1.0 + 0.6 * (here.a - beyond) / (here.a + beyond);
            float opacity = 1.0 - pow(max(1.0 - here.a, 1e-9), step_m * voxels_per_m);
            sum += vec4(here.rgb * light, 1.0) * (opacity * (1.0 - sum.a));
        }
        gone_m += step_m;
    }
    vec3 color = min(sum.rgb / max(sum.a, 1e-6) * base_color.rgb, 1.0);
    Air air = air_in_pixel(ray, first_m, shoulder(airlight(ray)));
    out_color = vec4(color * air.through + air.glow, sum.a * base_color.a);
}
#endif
