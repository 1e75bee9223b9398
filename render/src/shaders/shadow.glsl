// How much of the sun reaches a point. The four cascades lie in one map, two by two.
#if defined(FRAGMENT) && defined(SHADOWS) && !defined(UNLIT)
uniform highp sampler2DShadow shadow_map;

float sun_in(int cascade, vec3 position, vec3 normal) {
    float radius_m = cascades[cascade].w, texel_m = 2.0 * radius_m * shadow_texel;
    // Off the surface by more than the filter reaches, so that it does not shade itself.
    vec3 at = sun_from_world * (position + normal * (2.0 * texel_m)) - cascades[cascade].xyz;
    float depth = (radius_m - at.z + 0.5 * texel_m) / (2.0 * radius_m + caster_reach_m);
#ifdef LOG_DEPTH
    depth = 1.0 - depth;
#endif
    vec2 uv = (at.xy / radius_m + 1.0) / 4.0 + vec2(cascade & 1, cascade >> 1) / 2.0;
    vec2 tap = vec2(0.25, -0.25) * shadow_texel;
    return (textureLod(shadow_map, vec3(uv + tap.xx, depth), 0.0) + textureLod(shadow_map, vec3(uv + tap.xy, depth), 0.0)
        + textureLod(shadow_map, vec3(uv + tap.yx, depth), 0.0) + textureLod(shadow_map, vec3(uv + tap.yy, depth), 0.0)) / 4.0;
}

// The cascade follows from the distance to the eye alone, so all views agree. Each fades into the next.
float sun_reaching(vec3 position, vec3 normal) {
    float range_m = distance(position, lod_origin) / (1.0 - 12.0 * shadow_texel);
    int cascade = int(range_m > cascades[0].w) + int(range_m > cascades[1].w) + int(range_m > cascades[2].w);
    float fade = smoothstep(0.8, 1.0, range_m / cascades[cascade].w);
    float shade = 0.0, weight = 1.0 - fade;
    if (fade < 1.0) {
        int last = min(cascade + int(fade > 0.0), 3);
        do {
            shade += weight * (1.0 - sun_in(cascade, position, normal));
            weight = fade;
        } while (++cascade <= last);
    }
    return 1.0 - shade;
}
#endif
