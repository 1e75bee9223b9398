// The scenes and the measuring that the C++ peers share. docs/performance.md defines them.
// Coordinates are east, north, up.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <map>
#include <string>
#include <vector>

namespace city {

constexpr int MESHES = 16, MATERIALS = 64, PARTS = 20, WARM_UP_FRAMES = 10;
constexpr double DEGREE = M_PI / 180, NEAR_M = 1, FAR_M = 20000;
const double TAN_ACROSS = std::tan(30 * DEGREE), TAN_UP = TAN_ACROSS * 9 / 16;

struct Arguments {
    int objects = 100000, frames = 200, views = 3;
    double moving = 0.1;
    std::string scene = "city", threading = "single";

    Arguments(int count, char** words) {
        for (int at = 1; at < count; at++) {
            std::string flag = words[at];
            bool has_value = at + 1 < count;
            if (flag == "--objects" && has_value) objects = std::atoi(words[++at]);
            else if (flag == "--frames" && has_value) frames = std::atoi(words[++at]);
            else if (flag == "--views" && has_value) views = std::atoi(words[++at]);
            else if (flag == "--scene" && has_value) scene = words[++at];
            else if (flag == "--moving" && has_value) moving = std::atof(words[++at]);
            else if (flag == "--threading" && has_value) threading = words[++at];
            else if (flag != "--json") frames = 0;
        }
        if (frames <= WARM_UP_FRAMES || roots() < 1 || views < 1 || (scene != "city" && scene != "street" && scene != "unique" && !has_vehicles())) {
            std::fprintf(stderr, "usage: %s [--scene city|street|unique|vehicles] [--objects N] [--frames 11+] [--moving SHARE] "
                                 "[--views N] [--threading MODEL]\n", words[0]);
            std::exit(2);
        }
    }

    bool has_vehicles() const { return scene == "vehicles"; }
    int roots() const { return has_vehicles() ? objects / PARTS : objects; }
};

struct Object {
    double east, north;
    int mesh, material;
    bool moves;
};

inline int side(const Arguments& arguments) { return std::ceil(std::sqrt(arguments.roots())); }

inline Object object(int number, const Arguments& arguments) {
    int row = side(arguments);
    uint32_t hash = uint32_t(number) * 2654435761u;
    return {(number % row - (row - 1) / 2.0) * 20, (number / row - (row - 1) / 2.0) * 20,
            int((hash >> 8) % MESHES), int((hash >> 16) % MATERIALS), arguments.has_vehicles() || (hash >> 24) < 256 * arguments.moving};
}

inline double height_m(int mesh) { return 5 + 3 * mesh; }
inline double own_height_m(const Object& it, int number) { return height_m(it.mesh) + 1e-5 * number; }
inline double mover_angle(int frame, int number) { return 0.02 * frame + number; }
inline double eye_turn_left(int frame) { return 0.5 * DEGREE * frame; }
inline double view_turn_left(int view, int views) { return ((views - 1) / 2.0 - view) * std::min(60.0, 360.0 / views) * DEGREE; }

// A vehicle is a tree of the same boxes at a tenth of the size. Part 0 is its root, and the rest turn on their parents.
constexpr double PART_SCALE = 0.1, PART_NORTH_M = 0.8, PART_UP_M = 0.5;
inline int parent_of(int part) { return (part - 1) / 3; }
inline double part_east_m(int part) { return ((part - 1) % 3 - 1) * 1.2; }
inline double joint_angle(int frame, int number, int part) { return 0.03 * frame + number + part; }
inline bool is_replaced(int frame, int number) { return number % 100 == frame % 100; }

using Vector = std::array<double, 3>;
template <class Real> using Frustum = std::array<std::array<Real, 4>, 6>;

inline Vector sum(const Vector& a, double s, const Vector& b, double t) {
    return {a[0] * s + b[0] * t, a[1] * s + b[1] * t, a[2] * s + b[2] * t};
}

// In the street it stands on the crossing that is nearest the middle.
inline Vector eye_place(const Arguments& arguments) {
    double aside = side(arguments) % 2 * 10;
    return arguments.scene == "street" ? Vector{aside, aside, 2} : Vector{0, 0, 150};
}
inline double eye_pitch(const Arguments& arguments) { return arguments.scene == "street" ? 0 : -10 * DEGREE; }

// Its planes face inwards.
template <class Real> Frustum<Real> frustum(int frame, int view, const Arguments& arguments) {
    double turn = eye_turn_left(frame), aside = view_turn_left(view, arguments.views), pitch = eye_pitch(arguments);
    Vector eye = eye_place(arguments);
    Vector level = {-std::sin(turn), std::cos(turn), 0}, wing = {std::cos(turn), std::sin(turn), 0}, zenith = {0, 0, 1};
    Vector nose = sum(level, std::cos(pitch), zenith, std::sin(pitch));
    Vector up = sum(level, -std::sin(pitch), zenith, std::cos(pitch));
    Vector ahead = sum(nose, std::cos(aside), wing, -std::sin(aside));
    Vector right = sum(nose, std::sin(aside), wing, std::cos(aside));
    auto plane = [&](const Vector& n, double offset) {
        double length = std::hypot(n[0], n[1], n[2]);
        return std::array<Real, 4>{Real(n[0] / length), Real(n[1] / length), Real(n[2] / length), Real(offset - (n[0] * eye[0] + n[1] * eye[1] + n[2] * eye[2]) / length)};
    };
    return {plane(sum(ahead, TAN_ACROSS, right, 1), 0), plane(sum(ahead, TAN_ACROSS, right, -1), 0),
            plane(sum(ahead, TAN_UP, up, 1), 0),        plane(sum(ahead, TAN_UP, up, -1), 0),
            plane(ahead, -NEAR_M),                      plane(sum(ahead, -1, up, 0), FAR_M)};
}

// By frame, and then by view.
using Counts = std::map<int, std::vector<long>>;

inline std::string json(const Counts& counts) {
    std::string text;
    for (auto& [frame, by_view] : counts) {
        text += (text.empty() ? "\"" : ",\"") + std::to_string(frame) + "\":";
        for (size_t view = 0; view < by_view.size(); view++) text += (view ? "," : "[") + std::to_string(by_view[view]);
        text += "]";
    }
    return "{" + text + "}";
}

inline double clock_ms(clockid_t clock) {
    timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
}
inline double wall_ms() { return clock_ms(CLOCK_MONOTONIC); }
inline double cpu_ms() { return clock_ms(CLOCK_PROCESS_CPUTIME_ID); }

struct Figures {
    std::vector<double> update, cull, dispatch, cpu, wall;
    Counts visible;
    double build_ms = 0;

    static bool is_counted(int frame) { return frame == 0 || frame == 100; }

    static double percentile(std::vector<double> values, double share) {
        values.erase(values.begin(), values.begin() + WARM_UP_FRAMES);
        std::sort(values.begin(), values.end());
        return values[size_t(values.size() * share)];
    }

    static double peak_rss_mb() {
        std::ifstream status("/proc/self/status");
        double kilobytes = 0;
        for (std::string word; status >> word;)
            if (word == "VmHWM:") status >> kilobytes;
        return kilobytes / 1024;
    }

    void print() const {
        std::printf(R"({"update_ms":%.4f,"cull_ms":%.4f,"dispatch_ms":%.4f,"frame_cpu_ms":%.4f,)"
                    R"("wall_p50_ms":%.4f,"wall_p99_ms":%.4f,"rss_mb":%.0f,"build_ms":%.0f,"visible":%s})" "\n",
                    percentile(update, 0.5), percentile(cull, 0.5), percentile(dispatch, 0.5), percentile(cpu, 0.5),
                    percentile(wall, 0.5), percentile(wall, 0.99), peak_rss_mb(), build_ms, json(visible).c_str());
        std::fflush(stdout);
    }
};

}  // namespace city
