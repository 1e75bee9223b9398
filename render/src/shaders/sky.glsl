VARYING vec3 v_ray;

#ifdef VERTEX
void main() {
    vec2 corner = vec2(gl_VertexID & 1, gl_VertexID >> 1) * 4.0 - 1.0;
    v_ray = world_from_screen * vec3(corner, 1.0);
#ifdef LOG_DEPTH
    gl_Position = vec4(corner, 1.0, 1.0);
#else
    gl_Position = vec4(corner, 0.0, 1.0);
#endif
}
#else
vec3 clear_sky(vec3 ray, float rise) {
    float row = sqrt(clamp((rise - horizon_rise) / (1.0 - horizon_rise), 0.0, 0.9999)) * 15.0;
    float cosine = dot(ray, sunward) * inversesqrt(max(1.0 - rise * rise, 0.1));
    vec3 terms = vec3(1.0, cosine, cosine * cosine);
    vec3 root = mix(sky_rows[int(row)] * terms, sky_rows[int(row) + 1] * terms, fract(row));
    return root * root;
}

// A share of the cells on a cube round the eye have a star. They are not the real ones.
vec3 stars(vec3 ray) {
    const float CELLS = 40.0;
    vec3 way = stars_from_world * ray, size = abs(way);
    float longest = max(size.x, max(size.y, size.z));
    vec3 is_face = step(longest, size), cell = floor(way / longest * CELLS * (1.0 - 0.5 / CELLS * is_face));
    uvec3 bits = uvec3(ivec3(cell) + 64) * 1664525u + 1013904223u;
    for (int round = 0; round < 2; ++round) {
        bits.x += bits.y * bits.z;
        bits.y += bits.z * bits.x;
        bits.z += bits.x * bits.y;
        bits ^= bits >> 16;
    }
    vec3 chance = vec3(bits & 0xffffu) / 65536.0, more = vec3(bits >> 16) / 65536.0;
    float off = distance(way, normalize(cell + 0.5 + (chance - 0.5) * 0.5 * (1.0 - is_face))) / (0.7 * own_pixel_rad);
    float brightness = step(more.x, 0.2) * min(0.02 / pow(more.y + 0.002, 0.8), 2.0);
    return mix(vec3(1.0, 0.85, 0.7), vec3(0.75, 0.85, 1.0), more.z) * (brightness * exp(-0.5 * off * off));
}

vec3 moon(vec3 ray) {
    const float RADIUS = 0.0046;
    vec3 across = (ray - to_moon) / RADIUS;
    float out_from = length(across), inside = clamp((1.0 - out_from) * RADIUS / own_pixel_rad + 0.5, 0.0, 1.0);
    vec3 normal = across - to_moon * sqrt(max(1.0 - out_from * out_from, 0.0));
    float seas = textureLod(noise, (stars_from_world * across).xy * 0.03, 0.0).r;
    return vec3(1.0, 0.97, 0.9) * (inside * smoothstep(-0.05, 0.2, dot(normal, to_true_sun)) * mix(0.55, 1.0, seas));
}

void main() {
    vec3 ray = normalize(v_ray), haze = airlight(ray);
    float rise = dot(ray, to_zenith);
    vec3 color;
    float range_m, share = 1.0;
    if (rise >= horizon_rise) {
        // The chord keeps its precision near the sun, where a dot product has none.
        float from_sun = distance(ray, to_true_sun), is_day = step(0.999, dot(to_sun, to_true_sun));
        float disc = 1.0 - smoothstep(0.0042, 0.0056, from_sun);
        float halo = 0.0004 / (0.0004 + from_sun * from_sun) + 0.16 * exp(-5.0 * from_sun);
        color = clear_sky(ray, rise) + sunlight * (is_day * sun_disc * (disc * 30.0 + halo * 0.7));
        if (starlight > 0.01) {
            color += stars(ray) * (starlight * smoothstep(0.0, 0.25, rise - horizon_rise));
        }
        if (distance(ray, to_moon) < 0.02) {
            color += moon(ray) * moonlight;
        }
        range_m = min(below(ray, max(haze_top_m, 0.0) + 12000.0).y, 1e6);
        // The clear sky already holds the air's own part of the haze.
        share = mix(1.0, sky_haze, smoothstep(0.0, 0.03, rise - horizon_rise));
    } else {
        // Where nothing is drawn, a round Earth has a plain at sea level, and a flat one only haze.
        range_m = min(max(below(ray, -max(altitude_m, 0.0)).x, 0.0), 1e6);
        color = curve > 0.0 ? vec3(0.05, 0.075, 0.055) * (sky_light + sunlight * max(dot(to_sun, to_zenith), 0.0)) : haze;
        range_m = curve > 0.0 ? range_m : 1e6;
    }
    Air air = air_along(ray, range_m, haze, share);
    out_color = vec4(tone_mapped(color * air.through + air.glow), 1.0);
}
#endif
