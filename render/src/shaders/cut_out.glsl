// How much of a fragment of a textured cut-out is left.
#if defined(FRAGMENT) && defined(COVERAGE)
// From afar a pixel spans both leaves and gaps. The mipmaps give the share of it that passes the cutoff, and that
// share of its samples is kept, with a dither for the remainder. True if none is.
bool is_cut_away(sampler2D map) {
    vec2 uv = v_base_uv, across = dFdx(uv), down = dFdy(uv), size = vec2(textureSize(map, 0));
    vec2 texels = vec2(length(across * size), length(down * size));
    bool is_near = max(texels.x, texels.y) < 2.0 && v_dither.y == 0u;
    // A narrow filter frays solid edges less. But the finest level holds plain alpha, so it is kept from that.
    vec2 width = max(v_dither.y == 0u ? 2.0 / max(texels, 1e-6) : vec2(0.0), 0.7);
    // One fetch serves both cases, since llvmpipe would run both branches.
    width = is_near ? vec2(0.25) : width;
    float alpha = textureGrad(map, uv, across * width.x, down * width.y).a, over = alpha * v_color.a - alpha_cutoff;
    uint dither = dither_at(ivec2(gl_FragCoord.xy)) + v_dither.x;
    // The margins keep what is solid or clear so, whatever the filter's rounding.
    float far_share = v_color.a < alpha_cutoff ? 0.0 : clamp((alpha - 0.004) / 0.992, 0.0, 1.0);
    float rounding = 0.999 - float(dither >> 8) * (0.999 / 16777216.0);
#if defined(SAMPLE_MASK) && !defined(CASTER)
    // This is alpha-to-coverage with a mask of our own: the driver's is the same for every leaf, so leaves behind
    // leaves would add nothing, and it would take the alpha that tone mapping needs.
    float near_share = clamp(over / max(fwidth(over), 1e-6) + 0.5, 0.0, 1.0);
    near_share = alpha <= 0.0 || alpha >= 1.0 || sample_count == 1 ? step(0.0, over) : near_share;
    int kept = int(is_near ? near_share * float(sample_count) + 0.5 : far_share * float(sample_count) + rounding);
    int turn = int((((dither * 2654435761u) >> 16) * uint(sample_count)) >> 16), run = (1 << kept) - 1;
    gl_SampleMask[0] = run << turn | run >> (sample_count - turn);
    return kept == 0;
#else
    return is_near ? over < 0.0 : far_share + rounding < 1.0;
#endif
}
#endif
