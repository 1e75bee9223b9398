// Makes a view's picture from its faces: bends it to the lens, and tone-maps it.
#ifdef FRAGMENT
uniform sampler2D source;

// A ray's place in the atlas, and its length if its depth is 1. The sides are in the order of `CUBE`.
vec3 find(vec3 ray) {
    vec3 size = abs(ray);
    int side = size.x >= max(size.y, size.z) ? 0 : size.y >= size.z ? 2 : 4;
    float ahead = ray[side / 2], way = sign(ahead);
    vec2 tangents = (side == 0 ? vec2(-ray.z * way, ray.y) : side == 2 ? vec2(ray.x, -ray.z * way) : vec2(ray.x * way, ray.y)) / abs(ahead);
    vec4 face = faces[side + int(ahead < 0.0)];
    return vec3(tangents * face.xy + face.zw, length(ray) / abs(ahead));
}

void main() {
    vec2 point = gl_FragCoord.xy / picture_px * 2.0 - 1.0;
#ifdef OF_DEPTH
    // Depths are in rows from the top.
    point.y = -point.y;
#endif
    vec3 ray;
    float inside = 1.0;
    if (lens_kind == 1.0) {
        float radius = length(point * lens.xy), angle = min(radius, 1.0) * lens.z;
        ray = vec3(point * lens.xy / max(radius, 1e-9) * sin(angle), cos(angle));
        inside = clamp((1.0 - radius) * min(picture_px.x, picture_px.y) / 2.0 + 0.5, 0.0, 1.0);
    } else if (lens_kind == 0.0) {
        // A flat view that was drawn at a lower resolution.
        ray = vec3(point, 1.0);
    } else {
        vec2 at = lens.zw + lens.xy * point;
        ray = vec3(sin(at.x), at.y, cos(at.x));
    }
#ifdef OF_DEPTH
    vec3 found = find(ray);
    float depth_m = texelFetch(source, ivec2(vec2(found.x, 1.0 - found.y) * vec2(textureSize(source, 0))), 0).r;
    out_color = vec4(inside >= 0.5 ? depth_m * (lens_kind == 0.0 ? 1.0 : found.z) : uintBitsToFloat(0x7f800000u));
#else
#ifdef PIXEL_FOR_PIXEL
    vec4 light = texelFetch(source, ivec2(gl_FragCoord.xy), 0);
    inside = 1.0;
#else
    vec4 light = textureLod(source, find(ray).xy, 0.0);
#endif
    // Alpha is the share of the pixel that is lit by the world. The rest shows exactly its own colour.
    out_color = vec4(mix(light.rgb, shoulder(light.rgb), light.a * source_is_hdr) * inside, 1.0);
#endif
}
#endif
