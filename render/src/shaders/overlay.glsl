VARYING vec2 v_uv;
VARYING vec4 v_color;

#ifdef VERTEX
layout(location = 0) in vec4 a_pixel_and_uv;
layout(location = 1) in vec4 a_color;

void main() {
    v_uv = a_pixel_and_uv.zw;
    v_color = a_color;
    gl_Position = vec4((a_pixel_and_uv.xy / size_px * 2.0 - 1.0) * vec2(1.0, -1.0), 0.0, 1.0);
}
#else
uniform sampler2D glyphs;

void main() {
    // The bias keeps small text sharp.
    float cover = texture(glyphs, v_uv, -0.6).a;
    out_color = vec4(v_color.rgb, v_color.a * (v_uv.x < -0.5 ? 1.0 : cover));
}
#endif
