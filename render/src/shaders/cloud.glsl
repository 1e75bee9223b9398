// Marches one layer along a coarse grid of a view's rays, and fills that layer's slices of the cloud table.
//
// The first slice has the whole layer's opacity, its lightness, and the red and blue that the haze before it lets
// by. The others have the opacity up to each knot, so that a surface within the layer finds its own.
VARYING vec3 v_ray;
flat VARYING vec4 v_shape;

#ifdef VERTEX
void main() {
    int corner = gl_VertexID % 3;
    vec2 place = vec2(corner & 1, corner >> 1) * 2.0;
    v_ray = world_from_screen * vec3((place - cloud_from_screen.zw) / cloud_from_screen.xy, 1.0);
    v_shape = layers[gl_VertexID / 3][0];
    gl_Position = vec4(place * 2.0 - 1.0, 0.0, 1.0);
}
#else
// The first pattern of `noise` in floats, and its slopes along each axis.
uniform sampler2D base_color_map;
layout(location = 1) out vec4 out_knots[CLOUD_SLICES - 1];

const int MOST_STEPS = 56;
const float OPAQUE = 0.98;

// From -0.5 to 0.5. They change with the `height` in the layer, from 0 to 1.
float billows(vec2 place, float height) {
    vec4 all = textureLod(noise, place * 6.0, 1.0) - 0.5;
    return mix(mix(all.g, all.r, min(height * 3.0, 1.0)), all.b, max(height * 1.5 - 0.5, 0.0));
}

void main() {
    vec3 ray = normalize(v_ray);
    vec4 shape = v_shape;
    vec2 crossed = crossing(ray, shape);
    float first_m = min(crossed.x, 1e6), rise = dot(ray, to_zenith), bend = curve, per_depth = 1.0 / (shape.y - shape.x);
    float length_m = shape.z < 1.0 && crossed.y > 0.0 ? marched_m(crossed) : 0.0;
    vec2 start = cloud_place(ray * first_m, shape), way = vec2(dot(ray, to_east), dot(ray, to_north)) * cloud_turns_per_m;
    vec3 sun = to_sun * mat3(to_east, to_north, to_zenith);
    float slope_per_m = cloud_turns_per_m * 256.0 / max(shape.z, 0.3);
    // About the most that a heap's thickness changes along a metre of this ray.
    float change_per_m = 0.22 * slope_per_m + 2.3 * abs(rise + 2.0 * bend * first_m) * per_depth;
    // Billows that are finer than the grid would only flicker.
    float detail = 1.0 / (1.0 + first_m * first_m * 1e-9);
    // Where the search is cut short, cloud thins out towards its end.
    float fade_from_m = mix(1.0, 0.6, min(crossed.y / marched_m(crossed) - 1.0, 1.0)) * length_m;

    vec4 knots[CLOUD_SLICES - 1];
    for (int slice = 0; slice < CLOUD_SLICES - 1; ++slice) {
        knots[slice] = vec4(0.0);
    }
    float gone_m = 0.0, step_m = 0.0, last = 0.0, last_light = 0.0, opacity = 0.0, light = 0.0, face;
    int steps_left = MOST_STEPS;
    bool is_done;
    do {
        gone_m += step_m;
        float range_m = first_m + gone_m, height = clamp((range_m * (rise + bend * range_m) - shape.x) * per_depth, 0.0, 1.0);
        vec2 place = start + way * gone_m;
        vec3 heap = textureLod(base_color_map, place, 0.0).rgb;
        float billow = billows(place, height) * detail, low = max(1.0 - height * 4.0, 0.0);
        face = heap.r + billow * 0.17;
        // Above 0 within a heap, which has a flat base and a round top.
        float inside = thickness(face, shape) - 1.15 * height * height - 0.3 * low * low;
        // It is lighter towards its top, where it faces the sun, and on its billows.
        vec3 outward = normalize(vec3(heap.gb * -slope_per_m, (2.3 * height - 2.4 * low) * per_depth + 1e-7));
        float here_light = 1.05 * height + 0.2 * dot(outward, sun) + 0.22 * billow;

        // The density rises evenly from the cloud's face, and is summed exactly between steps.
        vec2 ends = max(vec2(last, inside), 0.0);
        float share = (ends.x + ends.y) / max(abs(last) + abs(inside), 1e-6);
        float fade = clamp((length_m - gone_m + 1e-3) / (length_m - fade_from_m + 1e-3), 0.0, 1.0);
        float depth = shape.w * step_m * share * min(0.3 * (ends.x + ends.y), 1.0) * fade * fade;
        float added = min((1.0 - exp(-depth)) * (1.0 - opacity), OPAQUE - opacity);
        // How far back along the step the light that is seen comes from.
        float back = (last > 0.0 ? 1.0 : share) - share / (2.0 + depth), knot = knot_at(gone_m - back * step_m, crossed);
        for (int slice = 0; slice < CLOUD_SLICES - 1; ++slice) {
            knots[slice] += added * clamp(vec4(0.5, 1.5, 2.5, 3.5) + (float(3 * slice) - knot), 0.0, 1.0);
        }
        light += added * mix(here_light, last_light, back);
        opacity += added;
        last = inside;
        last_light = here_light;

        // Steps are short near a face and long in the gaps, so that no two rays' errors line up as slices.
        float left_m = length_m - gone_m;
        is_done = left_m < 0.01 || opacity >= OPAQUE;
        step_m = min(max((0.05 + max(-inside, 0.3 * inside)) / change_per_m, left_m / float(steps_left)), left_m);
    } while (!is_done && --steps_left >= 0);

    opacity /= OPAQUE;
    // Its thin edges are lighter too. Clear air has an edge's lightness, so that filtering leaves no fringe.
    float lightness = smoothstep(0.0, 1.0, 0.16 + (light + 0.003) / (opacity * OPAQUE + 0.01) + 0.36 * (1.0 - opacity));
    if (shape.z >= 1.0) {
        // From inside, it is alike in all directions. From outside, its face is mottled where that can be resolved.
        float blur = first_m * own_pixel_rad * slope_per_m / max(abs(rise), 0.03);
        lightness = 0.5 + 0.85 * (face - 0.5) * min(first_m / 500.0, 1.0) / (1.0 + blur * blur);
    }
    out_color = vec4(opacity, lightness, exp(-haze_per_m.rb * haze_along_m(ray, first_m)));
    knots[0].x = 0.0;
    knots[CLOUD_SLICES - 2].w = opacity * OPAQUE;
    // GLES indexes outputs only by constants.
#define WRITE(slice) out_knots[slice] = knots[slice] / OPAQUE
    WRITE(0); WRITE(1); WRITE(2);
#if CLOUD_SLICES == 8
    WRITE(3); WRITE(4); WRITE(5); WRITE(6);
#endif
}
#endif
