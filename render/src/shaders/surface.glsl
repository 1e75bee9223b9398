// glTF metallic-roughness shading, lit by the sun and by the sky and ground.

// Matches `MaterialBlock`.
layout(std140) uniform Material {
    vec4 base_color;
    vec3 emissive;      float alpha_cutoff;
    float metallic;     float roughness;    float normal_scale;     float occlusion_strength;
    // Two rows for each map. The w of the first chooses the second set of coordinates.
    vec4 uv_rows[10];
};

VARYING vec3 v_position;
// With MSAA, a thin triangle's pixel centre can lie far outside it.
centroid VARYING vec4 v_color;
VARYING vec4 v_uvs;
#ifndef UNLIT
centroid VARYING vec3 v_normal;
#endif
#ifdef NORMAL_MAP
VARYING vec4 v_tangent;
#endif

// Paint is pulled towards the eye by this share of its range; a slope term is added to that.
#ifdef DECAL
const float PULL = 1.0 - 1.0 / 2048.0;
#else
const float PULL = 1.0;
#endif

#ifdef VERTEX
layout(location = 0) in vec3 a_position;
layout(location = 1) in vec4 a_normal;
layout(location = 2) in vec4 a_tangent;
layout(location = 3) in vec4 a_uvs;
layout(location = 4) in vec4 a_color;
layout(location = 5) in uint a_reference;

uniform usampler2D stills;
uniform usampler2D movers;
uniform usampler2D page_rows;

// One quarter of an `Instance`.
uvec4 fetch(bool is_mover, ivec2 at) {
    return is_mover ? texelFetch(movers, at, 0) : texelFetch(stills, at, 0);
}

vec3 unit_or(vec3 vector, vec3 fallback) {
    float squared = dot(vector, vector);
    return squared > 1e-30 ? vector * inversesqrt(squared) : fallback;
}

void main() {
    bool is_mover = a_reference >= 0x80000000u;
    ivec2 at = ivec2((a_reference & 511u) << 2, (a_reference & 0x7fffffffu) >> 9);
    if (!is_mover) {
        at.y = int(texelFetch(page_rows, ivec2(at.y & 255, at.y >> 8), 0).r);
    }
    vec4 x = uintBitsToFloat(fetch(is_mover, at));
    vec4 y = uintBitsToFloat(fetch(is_mover, at + ivec2(1, 0)));
    vec4 z = uintBitsToFloat(fetch(is_mover, at + ivec2(2, 0)));
    uvec4 whole = fetch(is_mover, at + ivec2(3, 0));
    vec3 origin = vec3(ivec3(whole.xyz) - apex_whole_m.xyz) + (vec3(x.w, y.w, z.w) - apex_fraction_m);
    mat3 linear = mat3(x.xyz, y.xyz, z.xyz);
    float handedness = dot(cross(x.xyz, y.xyz), z.xyz) < 0.0 ? -1.0 : 1.0;

    uint billboard = whole.w & 3u;
    if (billboard != 0u) {
        vec3 up = unit_or(y.xyz, vec3(0.0, 1.0, 0.0));
        vec3 front = unit_or(lod_origin - origin, z.xyz);
        vec3 right = unit_or(cross(up, front), unit_or(x.xyz, vec3(1.0, 0.0, 0.0)));
        if (billboard == 1u) {
            front = cross(right, up);
        } else {
            up = cross(front, right);
        }
        linear = mat3(right * (length(x.xyz) * handedness), up * length(y.xyz), front * length(z.xyz));
    }

    v_position = origin + linear * a_position;
    v_color = a_color * base_color;
    v_uvs = a_uvs;
#ifndef UNLIT
    mat3 cofactors = mat3(cross(linear[1], linear[2]), cross(linear[2], linear[0]), cross(linear[0], linear[1]));
    v_normal = unit_or(cofactors * a_normal.xyz, vec3(0.0)) * handedness;
#endif
#ifdef NORMAL_MAP
    v_tangent = vec4(unit_or(linear * a_tangent.xyz, vec3(0.0)), a_tangent.w * handedness);
#endif
    vec3 clip = clip_from_world * v_position * PULL;
    gl_Position = vec4(clip.xy, clip_z.x * clip.z + clip_z.y, clip.z);
    gl_PointSize = 2.0;
}
#else
uniform sampler2D base_color_map;
uniform sampler2D metallic_roughness_map;
uniform sampler2D normal_map;
uniform sampler2D occlusion_map;
uniform sampler2D emissive_map;

vec2 uv_of(int map) {
    vec3 uv = vec3(mix(v_uvs.xy, v_uvs.zw, uv_rows[2 * map].w), 1.0);
    return vec2(dot(uv_rows[2 * map].xyz, uv), dot(uv_rows[2 * map + 1].xyz, uv));
}

#ifndef UNLIT
vec3 surface_normal() {
    vec3 normal = v_normal * inversesqrt(max(dot(v_normal, v_normal), 1e-12));
#ifdef NORMAL_MAP
    vec2 uv = uv_of(2);
    // For a mesh without tangents: the directions in which u grows and v shrinks.
    vec3 across = cross(dFdy(v_position), normal), along = cross(normal, dFdx(v_position));
    float flip = sign(dot(dFdx(v_position), across));
    vec3 tangent = (across * dFdx(uv.x) + along * dFdy(uv.x)) * flip;
    vec3 bitangent = (across * dFdx(uv.y) + along * dFdy(uv.y)) * -flip;
    if (v_tangent.w != 0.0) {
        tangent = v_tangent.xyz;
        bitangent = cross(normal, tangent) * v_tangent.w;
    }
    vec3 bump = texture(normal_map, uv).xyz * 2.0 - 1.0;
    vec2 lengths = sqrt(max(vec2(dot(tangent, tangent), dot(bitangent, bitangent)), 1e-36));
    bump.xy *= normal_scale / lengths;
    normal = normalize(tangent * bump.x + bitangent * bump.y + normal * max(bump.z, 1e-3));
#endif
    return gl_FrontFacing ? normal : -normal;
}

vec3 shade(vec3 albedo, vec3 to_eye) {
    vec3 normal = surface_normal();
    float sunlit = max(dot(normal, to_sun), 0.0);
    vec3 ambient = mix(ground_light, sky_light, normal.y * 0.5 + 0.5);
    float open = 1.0;
#ifdef OCCLUSION_MAP
    open = mix(1.0, texture(occlusion_map, uv_of(3)).r, occlusion_strength);
#endif
    vec3 color = albedo * (sunlight * sunlit + ambient * open);
#ifdef GLOSSY
    vec2 finish = vec2(roughness, metallic);
#ifdef METALLIC_ROUGHNESS_MAP
    finish *= texture(metallic_roughness_map, uv_of(1)).gb;
#endif
    float rough = clamp(finish.x, 0.06, 1.0);
    float alpha2 = rough * rough * rough * rough;
    vec3 head_on = mix(vec3(0.04), albedo, finish.y);
    vec3 halfway = normalize(to_sun + to_eye + 1e-6);
    float facing = clamp(dot(normal, to_eye), 1e-3, 1.0);
    // GGX, height-correlated Smith visibility and Schlick's Fresnel term, all times pi.
    float aligned = dot(normal, halfway);
    float lobe = aligned * aligned * (alpha2 - 1.0) + 1.0;
    float visibility = 0.5 / (sunlit * sqrt(facing * facing * (1.0 - alpha2) + alpha2)
        + facing * sqrt(sunlit * sunlit * (1.0 - alpha2) + alpha2));
    vec3 fresnel = mix(head_on, vec3(1.0), pow(clamp(1.0 - dot(to_eye, halfway), 0.0, 1.0), 5.0));
    vec3 glint = fresnel * sunlight * (alpha2 / max(lobe * lobe, 1e-10) * visibility * sunlit);
    // The surroundings in the mirror direction; roughness blurs them into the ambient light.
    float rise = reflect(-to_eye, normal).y;
    float blur = 0.02 + rough;
    vec3 above = mix(sky_light * 2.0, sky_light, clamp(rise * 2.0, 0.0, 1.0));
    vec3 mirrored = mix(mix(ground_light, above, smoothstep(-blur, blur, rise)), ambient, rough * rough);
    vec3 sheen = mix(head_on, max(vec3(1.0 - rough), head_on), pow(1.0 - facing, 5.0));
    color = color * (1.0 - finish.y) * (1.0 - sheen) + glint + mirrored * sheen * open;
#endif
    // Lines and points without normals are not lit.
    color = dot(v_normal, v_normal) > 0.0 ? color : albedo;
#ifdef EMISSIVE_MAP
    return shoulder(color + emissive * texture(emissive_map, uv_of(4)).rgb);
#else
    return shoulder(color + emissive);
#endif
}
#endif

void main() {
    vec4 color = v_color;
#ifdef BASE_COLOR_MAP
    color *= texture(base_color_map, uv_of(0));
#endif
    float range_m = length(v_position);
    vec3 ray = v_position / range_m;
#ifndef UNLIT
    color.rgb = shade(color.rgb, -ray);
#endif
    color.rgb = mix(shoulder(airlight(ray)), color.rgb, clarity(range_m, v_position.y));
#ifdef LOG_DEPTH
    float nearness = gl_FragCoord.w;
#ifdef DECAL
    nearness += 0.5 * fwidth(nearness);
#endif
    // A pixel centre past the horizon has no depth, but MSAA may still cover part of that pixel.
    gl_FragDepth = clamp(-log2(max(nearness * near_m, 1e-30)) * log_depth_scale, 0.0, nearness > 0.0 ? 1.0 : 0.99999);
#endif
#ifdef MASK
    if (color.a < alpha_cutoff) {
        discard;
    }
#endif
#ifndef BLEND
    color.a = 1.0;
#endif
    out_color = color;
}
#endif
