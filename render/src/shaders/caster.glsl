// Into a shadow map: only depth is written.
#ifdef FRAGMENT
uniform sampler2D base_color_map;

void main() {
#ifdef COVERAGE
    if (is_cut_away(base_color_map)) {
        discard;
    }
#endif
#if defined(CUSTOM) || (defined(MASK) && !defined(COVERAGE))
    vec4 color = v_color;
#ifdef BASE_COLOR_MAP
    color *= texture(base_color_map, v_base_uv);
#endif
#ifdef CUSTOM
    Surface custom = plain_surface(color);
    surface(custom);
    color = custom.color;
#endif
#ifdef MASK
    if (color.a < alpha_cutoff) {
        discard;
    }
#endif
#endif
}
#endif
