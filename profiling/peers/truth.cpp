// The right answers. For frames 0 and 100 and each view, it counts the boxes that have a corner in
// the frustum and so must be drawn, and those whose bounding sphere touches it and so may be.
#include "city.hpp"

using namespace city;

// Where something stands, and how far it is turned left.
struct Place {
    Vector at;
    double angle;

    Vector of(const Vector& local) const {
        double c = std::cos(angle), s = std::sin(angle);
        return {at[0] + c * local[0] - s * local[1], at[1] + s * local[0] + c * local[1], at[2] + local[2]};
    }
};

static bool touches(const Frustum<double>& planes, const Vector& point, double radius) {
    return std::all_of(planes.begin(), planes.end(), [&](auto& p) { return point[0] * p[0] + point[1] * p[1] + point[2] * p[2] + p[3] >= -radius; });
}

int main(int count, char** words) {
    Arguments arguments(count, words);
    Counts must, may;
    for (int frame : {0, 100}) {
        std::vector<Frustum<double>> frusta;
        for (int view = 0; view < arguments.views; view++) frusta.push_back(frustum<double>(frame, view, arguments));
        must[frame] = may[frame] = std::vector<long>(arguments.views);
        auto count_box = [&](const Place& place, double half, double height) {
            for (int view = 0; view < arguments.views; view++) {
                if (!touches(frusta[view], place.of({0, 0, height / 2}), std::hypot(half, half, height / 2))) continue;
                bool has_corner = false;
                for (int corner = 0; corner < 8 && !has_corner; corner++)
                    has_corner = touches(frusta[view], place.of({corner & 1 ? half : -half, corner & 2 ? half : -half, corner & 4 ? height : 0}), 0);
                may[frame][view]++, must[frame][view] += has_corner;
            }
        };
        for (int number = 0; number < arguments.roots(); number++) {
            Object it = object(number, arguments);
            double angle = it.moves ? mover_angle(frame, number) : 0, swing = it.moves ? 5 : 0;
            std::array<Place, PARTS> parts;
            parts[0] = {{it.east + swing * std::cos(angle), it.north + swing * std::sin(angle), 0}, angle};
            if (!arguments.has_vehicles()) count_box(parts[0], 4, arguments.scene == "unique" ? own_height_m(it, number) : height_m(it.mesh));
            for (int part = 0; part < PARTS && arguments.has_vehicles(); part++) {
                const Place& parent = parts[parent_of(part)];
                if (part) parts[part] = {parent.of({part_east_m(part), PART_NORTH_M, PART_UP_M}), parent.angle + joint_angle(frame, number, part)};
                count_box(parts[part], 4 * PART_SCALE, height_m(part % MESHES) * PART_SCALE);
            }
        }
    }
    std::printf(R"({"must":%s,"may":%s})" "\n", json(must).c_str(), json(may).c_str());
}
