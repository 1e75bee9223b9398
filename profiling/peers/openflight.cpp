// OpenFlight in OpenSceneGraph, as the tests' judge and the benchmark's peer. Drawing needs an X server.
//   openflight describe FILE          what the reader made of it, and how long that took, as JSON
//   openflight draw FILE [SHOT]...    a SHOT is: PNG, fov, the eye's x y z, its target's x y z, each DOF's yaw and pitch
//   openflight tanks FILE TURRET COUNT FRAMES lists|buffers
#include <osg/Geometry>
#include <osg/LOD>
#include <osg/MatrixTransform>
#include <osg/TriangleFunctor>
#include <osgDB/ReadFile>
#include <osgDB/WriteFile>
#include <osgSim/DOFTransform>
#include <osgSim/GeographicLocation>
#include <osgSim/LightPointNode>
#include <osgUtil/Optimizer>
#include <osgViewer/Viewer>
#include <unistd.h>

#include <sstream>

#include "city.hpp"

using city::cpu_ms, city::wall_ms;

// Goes through every level and every state of a switch.
struct Contents : osg::NodeVisitor {
    struct Count {
        long triangles = 0;
        void operator()(const osg::Vec3&, const osg::Vec3&, const osg::Vec3&) { triangles++; }
    };
    osg::TriangleFunctor<Count> count;
    osg::BoundingBoxd box;
    std::vector<osg::LOD*> lods;
    std::vector<osg::Drawable*> drawables;
    std::vector<osgSim::DOFTransform*> dofs;
    std::vector<osgSim::LightPoint> lights;

    explicit Contents(osg::Node& root) : NodeVisitor(TRAVERSE_ALL_CHILDREN) { root.accept(*this); }

    void apply(osg::Node& node) override {
        if (auto* lod = dynamic_cast<osg::LOD*>(&node)) lods.push_back(lod);
        if (auto* dof = dynamic_cast<osgSim::DOFTransform*>(&node)) dofs.push_back(dof);
        if (auto* points = dynamic_cast<osgSim::LightPointNode*>(&node))
            for (auto& light : points->getLightPointList()) lights.push_back(light);
        if (auto* drawable = node.asDrawable()) {
            drawables.push_back(drawable);
            drawable->accept(count);
            osg::Matrix placed = osg::computeLocalToWorld(getNodePath());
            for (int corner = 0; corner < 8; corner++) box.expandBy(osg::Vec3d(drawable->getBoundingBox().corner(corner)) * placed);
        }
        traverse(node);
    }
};

static void print(const char* key, const osg::Vec3d& it) { std::printf("\"%s\": [%.9g, %.9g, %.9g], ", key, it.x(), it.y(), it.z()); }

static void describe(osg::Node& model, double load_ms) {
    Contents contents(model);
    std::printf("{\"load_ms\": %.1f, \"triangles\": %ld, \"lods\": %zu, \"dofs\": %zu, ", load_ms, contents.count.triangles, contents.lods.size(), contents.dofs.size());
    if (contents.box.valid()) print("size", contents.box._max - contents.box._min);
    if (auto* origin = dynamic_cast<osgSim::GeographicLocation*>(model.getUserData()))
        std::printf("\"origin_deg\": [%.9g, %.9g], ", origin->latitude(), origin->longitude());
    std::printf("\"lights\": [");
    for (auto& light : contents.lights) {
        std::printf(&light == &contents.lights[0] ? "{" : ", {");
        print("position", light._position);
        print("color", {light._color.r(), light._color.g(), light._color.b()});
        if (auto* lobe = dynamic_cast<osgSim::DirectionalSector*>(light._sector.get())) {
            print("direction", lobe->getDirection());
            std::printf("\"width_deg\": %.1f, ", osg::RadiansToDegrees(lobe->getHorizLobeAngle()));
        }
        double period_s = 0, length_s;
        osg::Vec4 color;
        for (int at = 0; light._blinkSequence && at < light._blinkSequence->getNumPulses(); at++)
            light._blinkSequence->getPulse(at, length_s, color), period_s += length_s;
        std::printf("\"period_s\": %.3f}", period_s);
    }
    std::printf("]}\n");
}

static void open(osgViewer::Viewer& viewer, osg::Node* scene, int width, int height) {
    osg::ref_ptr<osg::GraphicsContext::Traits> traits = new osg::GraphicsContext::Traits;
    traits->readDISPLAY();
    traits->setUndefinedScreenDetailsToDefaultScreen();
    traits->width = width, traits->height = height, traits->pbuffer = true, traits->doubleBuffer = false;
    osg::Camera* camera = viewer.getCamera();
    camera->setGraphicsContext(osg::GraphicsContext::createGraphicsContext(traits));
    if (!camera->getGraphicsContext()) {
        std::fputs("cannot make a pbuffer: run under an X server, such as xvfb-run\n", stderr);
        std::exit(1);
    }
    camera->setViewport(0, 0, width, height);
    camera->setDrawBuffer(GL_FRONT), camera->setReadBuffer(GL_FRONT);
    camera->setCullingMode(osg::Camera::VIEW_FRUSTUM_SIDES_CULLING);
    viewer.setThreadingModel(osgViewer::Viewer::SingleThreaded);
    viewer.setUseConfigureAffinity(false);
    viewer.setSceneData(scene);
    viewer.realize();
}

static void draw(osg::Node* model, const std::vector<std::string>& shots) {
    const int SIZE = 400;
    osgViewer::Viewer viewer;
    osg::ref_ptr<osg::Image> picture = new osg::Image;
    picture->allocateImage(SIZE, SIZE, 1, GL_RGB, GL_UNSIGNED_BYTE);
    viewer.getCamera()->attach(osg::Camera::COLOR_BUFFER, picture);
    viewer.getCamera()->setClearColor({1, 0, 1, 1});
    open(viewer, model, SIZE, SIZE);
    Contents contents(*model);
    // CDB's levels have no ranges, so the reader would draw none. The last is the finest.
    if (!contents.lods.empty() && contents.lods.back()->getMaxRange(0) == 0) contents.lods.back()->setRange(0, 0, 1e9);
    for (auto& shot : shots) {
        std::string path;
        double fov_deg, yaw_deg, pitch_deg;
        osg::Vec3d eye, target;
        std::istringstream(shot) >> path >> fov_deg >> eye.x() >> eye.y() >> eye.z() >> target.x() >> target.y() >> target.z() >> yaw_deg >> pitch_deg;
        for (auto* dof : contents.dofs) dof->updateCurrentHPR(osg::Vec3(yaw_deg, pitch_deg, 0) * osg::DegreesToRadians(1.0));
        viewer.getCamera()->setProjectionMatrixAsPerspective(fov_deg, 1, 1, 1e5);
        viewer.getCamera()->setViewMatrixAsLookAt(eye, target, osg::Z_AXIS);
        viewer.frame(0);
        if (!osgDB::writeImageFile(*picture, path)) std::exit(1);
    }
}

// The twin of `tanks` in the `databases` benchmark. The copies share their geometry and state.
static void tanks(osg::Node* model, const std::string& turret, int count, int frames, bool has_buffers) {
    osgUtil::Optimizer().optimize(model);
    for (auto* it : Contents(*model).drawables)
        it->setUseDisplayList(!has_buffers), it->setUseVertexBufferObjects(has_buffers), it->setUseVertexArrayObject(has_buffers);
    osg::ref_ptr<osg::Group> root = new osg::Group;
    std::vector<std::pair<int, osgSim::DOFTransform*>> turrets;
    for (int number = 0; number < count; number++) {
        auto* tank = new osg::MatrixTransform(osg::Matrix::translate((number % 20 - 9.5) * 8, 150 + number / 20 * 14, 0));
        tank->addChild(osg::clone(model, osg::CopyOp::DEEP_COPY_NODES));
        root->addChild(tank);
        for (auto* dof : Contents(*tank).dofs)
            if (dof->getName() == turret) turrets.push_back({number, dof});
    }
    osgViewer::Viewer viewer;
    viewer.getCamera()->setComputeNearFarMode(osg::Camera::DO_NOT_COMPUTE_NEAR_FAR);
    viewer.getCamera()->setProjectionMatrixAsPerspective(60, 1, 1, 1e5);
    viewer.getCamera()->setViewMatrixAsLookAt({0, 0, 40}, {0, 1, 40}, osg::Z_AXIS);
    open(viewer, root, 320, 320);
    std::vector<double> frames_ms;
    for (int frame = 0; frame < frames; frame++) {
        double start = cpu_ms();
        for (auto [number, dof] : turrets) dof->setCurrentHPR(osg::Vec3(osg::DegreesToRadians(double(frame + number)), 0, 0));
        viewer.frame();
        frames_ms.push_back(cpu_ms() - start);
    }
    std::sort(frames_ms.begin(), frames_ms.end());
    std::printf("{\"turrets\": %zu, \"frame_cpu_ms\": %.3f}\n", turrets.size(), frames_ms[frames / 2]);
}

int main(int count, char** words) {
    const std::vector<std::string> all(words, words + count);
    double start = wall_ms();
    osg::ref_ptr<osg::Node> model = count > 2 ? osgDB::readRefNodeFile(all[2]) : nullptr;
    if (!model) return std::fputs("the file cannot be read; the top of openflight.cpp gives the usage\n", stderr), 2;
    if (all[1] == "describe") describe(*model, wall_ms() - start);
    else if (all[1] == "draw") draw(model, {all.begin() + 3, all.end()});
    else tanks(model, all.at(3), std::stoi(all.at(4)), std::stoi(all.at(5)), all.at(6) == "buffers");
    std::fflush(stdout);
    _exit(0);
}
