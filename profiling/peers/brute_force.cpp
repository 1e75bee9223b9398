// The floor for a scene graph: one thread, flat arrays and no API. Each frame it moves the movers,
// tests every sphere against three frusta, counting-sorts the visible and writes their matrices.
#include "city.hpp"

using namespace city;
using Matrix = std::array<float, 12>;

int main(int count, char** words) {
    Arguments arguments(count, words);
    if (arguments.scene != "city") return std::fputs("this loop knows only the scene `city`\n", stderr), 2;
    const float eye_height_m = eye_place(arguments)[2];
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
    std::vector<std::vector<Matrix>> lists(arguments.views);
    figures.build_ms = wall_ms() - start;

    for (int frame = 0; frame < arguments.frames; frame++) {
        double cpu = cpu_ms(), begun = wall_ms();
        for (auto& [i, home] : movers) {
            double angle = mover_angle(frame, i);
            cosine[i] = std::cos(angle), sine[i] = std::sin(angle);
            x[i] = home.east + 5 * cosine[i], y[i] = home.north + 5 * sine[i];
        }
        double updated = wall_ms();
        for (int view = 0; view < arguments.views; view++) {
            const auto planes = frustum<float>(frame, view, arguments);
            uint8_t* __restrict flags = inside.data();
            const float *px = x.data(), *py = y.data(), *pz = z.data(), *pr = radius.data();
            for (int i = 0; i < objects; i++) {
                bool is_inside = true;
                for (const auto& p : planes) is_inside &= px[i] * p[0] + py[i] * p[1] + pz[i] * p[2] + p[3] >= -pr[i];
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
                list[starts[state[i]]++] = {cosine[i], -sine[i], 0, x[i], sine[i], cosine[i], 0, y[i], 0, 0, 1, -eye_height_m};
            }
            // Keeps the compiler from dropping a list that nothing reads.
            asm volatile("" : : "r"(list.data()) : "memory");
            if (Figures::is_counted(frame)) figures.visible[frame].push_back(seen);
        }
        double ended = wall_ms();
        figures.update.push_back(updated - begun), figures.cull.push_back(ended - updated), figures.dispatch.push_back(0);
        figures.wall.push_back(ended - begun), figures.cpu.push_back(cpu_ms() - cpu);
    }
    figures.print();
}
