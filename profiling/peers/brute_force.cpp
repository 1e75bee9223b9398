// The floor for a scene graph: one thread, flat arrays and no API. Each frame it moves the movers,
// tests every sphere against three frusta, counting-sorts the visible and writes their matrices.
#include "city.hpp"

using namespace city;
using Vector = std::array<double, 3>;
using Plane = std::array<float, 4>;
using Matrix = std::array<float, 12>;

static Vector sum(const Vector& a, double s, const Vector& b, double t) {
    return {a[0] * s + b[0] * t, a[1] * s + b[1] * t, a[2] * s + b[2] * t};
}

static std::array<Plane, 6> frustum(int frame, int view) {
    double turn = eye_turn_left(frame), aside = view_turn_left(view);
    Vector level = {-std::sin(turn), std::cos(turn), 0}, wing = {std::cos(turn), std::sin(turn), 0}, zenith = {0, 0, 1};
    Vector nose = sum(level, std::cos(PITCH), zenith, std::sin(PITCH));
    Vector up = sum(level, -std::sin(PITCH), zenith, std::cos(PITCH));
    Vector ahead = sum(nose, std::cos(aside), wing, -std::sin(aside));
    Vector right = sum(nose, std::sin(aside), wing, std::cos(aside));
    auto plane = [](const Vector& n, double offset) {
        double length = std::hypot(n[0], n[1], n[2]);
        return Plane{float(n[0] / length), float(n[1] / length), float(n[2] / length), float(offset - n[2] / length * EYE_HEIGHT_M)};
    };
    return {plane(sum(ahead, TAN_ACROSS, right, 1), 0), plane(sum(ahead, TAN_ACROSS, right, -1), 0),
            plane(sum(ahead, TAN_UP, up, 1), 0),        plane(sum(ahead, TAN_UP, up, -1), 0),
            plane(ahead, -NEAR_M),                      plane(sum(ahead, -1, up, 0), FAR_M)};
}

int main(int count, char** words) {
    Arguments arguments(count, words);
    Figures figures;
    double start = wall_ms();
    const int objects = arguments.objects;
    std::vector<float> x(objects), y(objects), z(objects), radius(objects), cosine(objects, 1), sine(objects);
    std::vector<uint16_t> state(objects);
    std::vector<std::pair<int, Object>> movers;
    for (int i = 0; i < objects; i++) {
        Object it = object(i, arguments);
        x[i] = it.east, y[i] = it.north, z[i] = height_m(it.mesh) / 2, radius[i] = std::hypot(4, 4, z[i]);
        state[i] = it.material * MESHES + it.mesh;
        if (it.moves) movers.push_back({i, it});
    }
    std::vector<uint8_t> inside(objects);
    std::vector<int> visible(objects + 1);
    std::array<std::vector<Matrix>, VIEWS> lists;
    figures.build_ms = wall_ms() - start;

    for (int frame = 0; frame < arguments.frames; frame++) {
        double cpu = cpu_ms(), begun = wall_ms();
        for (auto& [i, home] : movers) {
            double angle = mover_angle(frame, i);
            cosine[i] = std::cos(angle), sine[i] = std::sin(angle);
            x[i] = home.east + 5 * cosine[i], y[i] = home.north + 5 * sine[i];
        }
        double updated = wall_ms();
        for (int view = 0; view < VIEWS; view++) {
            const auto planes = frustum(frame, view);
            uint8_t* __restrict flags = inside.data();
            const float *px = x.data(), *py = y.data(), *pz = z.data(), *pr = radius.data();
            for (int i = 0; i < objects; i++) {
                bool is_inside = true;
                for (const Plane& p : planes) is_inside &= px[i] * p[0] + py[i] * p[1] + pz[i] * p[2] + p[3] >= -pr[i];
                flags[i] = is_inside;
            }
            size_t seen = 0;
            for (int i = 0; i < objects; i++) visible[seen] = i, seen += flags[i];
            std::array<int, MESHES * MATERIALS + 1> starts = {};
            for (size_t at = 0; at < seen; at++) starts[state[visible[at]] + 1]++;
            for (size_t at = 1; at < starts.size(); at++) starts[at] += starts[at - 1];
            auto& list = lists[view];
            list.resize(std::max(list.size(), seen));
            for (size_t at = 0; at < seen; at++) {
                int i = visible[at];
                list[starts[state[i]]++] = {cosine[i], -sine[i], 0, x[i], sine[i], cosine[i], 0, y[i], 0, 0, 1, -float(EYE_HEIGHT_M)};
            }
            // Keeps the compiler from dropping a list that nothing reads.
            asm volatile("" : : "r"(list.data()) : "memory");
            if (Figures::is_counted(frame)) figures.visible[frame][view] = seen;
        }
        double ended = wall_ms();
        figures.update.push_back(updated - begun), figures.cull.push_back(ended - updated), figures.dispatch.push_back(0);
        figures.wall.push_back(ended - begun), figures.cpu.push_back(cpu_ms() - cpu);
    }
    figures.print();
}
