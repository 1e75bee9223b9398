// Stands in for an app's material that cannot run.
void surface(inout Surface s) {
    vec2 square = floor(s.uv * 8.0);
    s.color = mod(square.x + square.y, 2.0) < 1.0 ? vec4(1.0, 0.0, 1.0, 1.0) : vec4(0.05, 0.05, 0.05, 1.0);
    s.emissive = s.color.rgb * 0.5;
}
