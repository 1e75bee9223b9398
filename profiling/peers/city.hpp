// The city scene and the measuring that both peers share. docs/performance.md defines them.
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

constexpr int MESHES = 16, MATERIALS = 64, VIEWS = 3, WARM_UP_FRAMES = 10;
constexpr double DEGREE = M_PI / 180, NEAR_M = 1, FAR_M = 20000, EYE_HEIGHT_M = 150, PITCH = -10 * DEGREE;
const double TAN_ACROSS = std::tan(30 * DEGREE), TAN_UP = TAN_ACROSS * 9 / 16;

struct Arguments {
    int objects = 100000, frames = 200;
    double moving = 0.1;
    std::string threading = "single";

    Arguments(int count, char** words) {
        for (int at = 1; at < count; at++) {
            std::string flag = words[at];
            bool has_value = at + 1 < count;
            if (flag == "--objects" && has_value) objects = std::atoi(words[++at]);
            else if (flag == "--frames" && has_value) frames = std::atoi(words[++at]);
            else if (flag == "--moving" && has_value) moving = std::atof(words[++at]);
            else if (flag == "--threading" && has_value) threading = words[++at];
            else if (flag != "--json") frames = 0;
        }
        if (frames <= WARM_UP_FRAMES || objects < 1) {
            std::fprintf(stderr, "usage: %s [--objects N] [--frames 11+] [--moving SHARE] [--threading MODEL]\n", words[0]);
            std::exit(2);
        }
    }
};

struct Object {
    double east, north;
    int mesh, material;
    bool moves;
};

inline int side(const Arguments& arguments) { return std::ceil(std::sqrt(arguments.objects)); }

inline Object object(int number, const Arguments& arguments) {
    int row = side(arguments);
    uint32_t hash = uint32_t(number) * 2654435761u;
    return {(number % row - (row - 1) / 2.0) * 20, (number / row - (row - 1) / 2.0) * 20,
            int((hash >> 8) % MESHES), int((hash >> 16) % MATERIALS), (hash >> 24) < 256 * arguments.moving};
}

inline double height_m(int mesh) { return 5 + 3 * mesh; }
inline double mover_angle(int frame, int number) { return 0.02 * frame + number; }
inline double eye_turn_left(int frame) { return 0.5 * DEGREE * frame; }
inline double view_turn_left(int view) { return (1 - view) * 60 * DEGREE; }

inline double clock_ms(clockid_t clock) {
    timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
}
inline double wall_ms() { return clock_ms(CLOCK_MONOTONIC); }
inline double cpu_ms() { return clock_ms(CLOCK_PROCESS_CPUTIME_ID); }

struct Figures {
    std::vector<double> update, cull, dispatch, cpu, wall;
    std::map<int, std::array<long, VIEWS>> visible;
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
                    R"("wall_p50_ms":%.4f,"wall_p99_ms":%.4f,"rss_mb":%.0f,"build_ms":%.0f,"visible":{)",
                    percentile(update, 0.5), percentile(cull, 0.5), percentile(dispatch, 0.5), percentile(cpu, 0.5),
                    percentile(wall, 0.5), percentile(wall, 0.99), peak_rss_mb(), build_ms);
        for (auto& [frame, counts] : visible)
            std::printf(R"(%s"%d":[%ld,%ld,%ld])", frame ? "," : "", frame, counts[0], counts[1], counts[2]);
        std::puts("}}");
        std::fflush(stdout);
    }
};

}  // namespace city
