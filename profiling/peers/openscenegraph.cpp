// The scenes in OpenSceneGraph: a quadtree of groups, one MatrixTransform an object over shared
// geometry and state sets, VBOs and VAOs, and a slave camera on a pbuffer for each view. It needs an X server.
#include <osg/Geometry>
#include <osg/MatrixTransform>
#include <osg/Program>
#include <osg/Texture2D>
#include <osgUtil/Statistics>
#include <osgViewer/Renderer>
#include <osgViewer/Viewer>
#include <unistd.h>

#include "city.hpp"

using namespace city;

static osg::ref_ptr<osg::Geometry> box(float height, float scale = 1) {
    osg::ref_ptr<osg::Vec3Array> positions = new osg::Vec3Array, normals = new osg::Vec3Array;
    osg::ref_ptr<osg::Vec2Array> uvs = new osg::Vec2Array;
    osg::ref_ptr<osg::DrawElementsUShort> indices = new osg::DrawElementsUShort(GL_TRIANGLES);
    const osg::Vec3 half = osg::Vec3(4, 4, height / 2) * scale;
    for (osg::Vec3 out : {osg::X_AXIS, -osg::X_AXIS, osg::Y_AXIS, -osg::Y_AXIS, osg::Z_AXIS, -osg::Z_AXIS}) {
        osg::Vec3 up = out.z() == 0 ? osg::Z_AXIS : osg::Y_AXIS, right = up ^ out;
        for (int corner : {0, 1, 2, 0, 2, 3}) indices->push_back(positions->size() + corner);
        for (osg::Vec2 uv : {osg::Vec2(0, 0), osg::Vec2(1, 0), osg::Vec2(1, 1), osg::Vec2(0, 1)}) {
            positions->push_back(osg::componentMultiply(out + right * (uv.x() * 2 - 1) + up * (uv.y() * 2 - 1) + osg::Z_AXIS, half));
            normals->push_back(out);
            uvs->push_back(uv);
        }
    }
    osg::ref_ptr<osg::Geometry> geometry = new osg::Geometry;
    geometry->setUseDisplayList(false);
    geometry->setUseVertexBufferObjects(true);
    geometry->setUseVertexArrayObject(true);
    geometry->setVertexArray(positions);
    geometry->setNormalArray(normals, osg::Array::BIND_PER_VERTEX);
    geometry->setTexCoordArray(0, uvs, osg::Array::BIND_PER_VERTEX);
    geometry->addPrimitiveSet(indices);
    geometry->setDataVariance(osg::Object::STATIC);
    return geometry;
}

static osg::ref_ptr<osg::Program> program(int variant) {
    osg::ref_ptr<osg::Program> program = new osg::Program;
    program->addShader(new osg::Shader(osg::Shader::VERTEX,
        "varying vec2 uv; varying vec3 normal;\n"
        "void main() { uv = gl_MultiTexCoord0.xy; normal = gl_NormalMatrix * gl_Normal; gl_Position = ftransform(); }"));
    program->addShader(new osg::Shader(osg::Shader::FRAGMENT,
        std::string("uniform sampler2D map; varying vec2 uv; varying vec3 normal;\n"
                    "void main() { vec4 color = texture2D(map, uv);\n") +
        (variant & 1 ? "" : "color.rgb *= 0.3 + max(normalize(normal).z, 0.0);\n") +
        (variant & 2 ? "if (color.a < 0.5) discard;\n" : "") + "gl_FragColor = color; }"));
    return program;
}

static osg::ref_ptr<osg::StateSet> material(int kind, osg::Program* program) {
    osg::ref_ptr<osg::Image> image = new osg::Image;
    image->allocateImage(4, 4, 1, GL_RGBA, GL_UNSIGNED_BYTE);
    for (int at = 0; at < 16; at++)
        image->setColor(osg::Vec4(60 + kind * 3, 250 - kind * 3, 90 + 120 * ((at + at / 4) % 2), 255) / 255, at % 4, at / 4);
    osg::ref_ptr<osg::StateSet> state = new osg::StateSet;
    state->setTextureAttribute(0, new osg::Texture2D(image));
    state->setAttribute(program);
    state->setDataVariance(osg::Object::STATIC);
    return state;
}

static osg::Matrix placement(const Object& it, int number, int frame) {
    if (!it.moves) return osg::Matrix::translate(it.east, it.north, 0);
    double angle = mover_angle(frame, number), c = std::cos(angle), s = std::sin(angle);
    return osg::Matrix(c, s, 0, 0, -s, c, 0, 0, 0, 0, 1, 0, it.east + 5 * c, it.north + 5 * s, 0, 1);
}

static osg::Matrix joint(int frame, int number, int part) {
    double angle = joint_angle(frame, number, part), c = std::cos(angle), s = std::sin(angle);
    return osg::Matrix(c, s, 0, 0, -s, c, 0, 0, 0, 0, 1, 0, part_east_m(part), PART_NORTH_M, PART_UP_M, 1);
}

struct Scene {
    struct Mover { osg::MatrixTransform* node; Object object; int number; };
    using Vehicle = std::array<osg::MatrixTransform*, PARTS>;
    const Arguments& arguments;
    std::vector<osg::ref_ptr<osg::Geometry>> meshes;
    std::vector<osg::ref_ptr<osg::StateSet>> materials;
    std::vector<Mover> movers;
    // In the order of the movers.
    std::vector<Vehicle> vehicles;

    explicit Scene(const Arguments& arguments) : arguments(arguments) {
        std::vector<osg::ref_ptr<osg::Program>> programs;
        for (int variant = 0; variant < 4; variant++) programs.push_back(program(variant));
        for (int kind = 0; kind < MESHES; kind++) meshes.push_back(box(height_m(kind), arguments.has_vehicles() ? PART_SCALE : 1));
        for (int kind = 0; kind < MATERIALS; kind++) materials.push_back(material(kind, programs[kind % 4]));
    }

    Vehicle vehicle(const Object& it) {
        Vehicle parts;
        for (int part = 0; part < PARTS; part++) {
            parts[part] = new osg::MatrixTransform;
            parts[part]->addChild(meshes[part % MESHES]);
            if (part) parts[parent_of(part)]->addChild(parts[part]);
        }
        parts[0]->setStateSet(materials[it.material]);
        return parts;
    }

    osg::MatrixTransform* spawn(const Object& it, int number) {
        if (arguments.has_vehicles()) return vehicles.emplace_back(vehicle(it))[0];
        auto* node = new osg::MatrixTransform(placement(it, number, 0));
        node->setStateSet(materials[it.material]);
        node->addChild(arguments.scene == "unique" ? box(own_height_m(it, number)) : meshes[it.mesh]);
        return node;
    }

    void update(int frame) {
        for (size_t at = 0; at < vehicles.size(); at++) {
            Mover& mover = movers[at];
            if (is_replaced(frame, mover.number)) {
                vehicles[at] = vehicle(mover.object);
                mover.node->getParent(0)->replaceChild(mover.node, vehicles[at][0]);
                mover.node = vehicles[at][0];
            }
            for (int part = 1; part < PARTS; part++) vehicles[at][part]->setMatrix(joint(frame, mover.number, part));
        }
        for (auto& mover : movers) mover.node->setMatrix(placement(mover.object, mover.number, frame));
    }

    osg::ref_ptr<osg::Group> quadtree(int left, int bottom, int right, int top) {
        osg::ref_ptr<osg::Group> group = new osg::Group;
        if ((right - left) * (top - bottom) > 64) {
            int x = (left + right) / 2, y = (bottom + top) / 2;
            for (auto& part : {quadtree(left, bottom, x, y), quadtree(x, bottom, right, y), quadtree(left, y, x, top), quadtree(x, y, right, top)})
                group->addChild(part);
            return group;
        }
        for (int row = bottom; row < top; row++)
            for (int column = left; column < right; column++) {
                int number = row * side(arguments) + column;
                if (number >= arguments.roots()) continue;
                Object it = object(number, arguments);
                auto* node = spawn(it, number);
                group->addChild(node);
                if (it.moves) movers.push_back({node, it, number});
            }
        return group;
    }
};

// Single-threaded, it times cull and draw apart. The threaded models are measured by wall time only.
struct TimingRenderer : osgViewer::Renderer {
    double cull_ms = 0, draw_ms = 0;
    using osgViewer::Renderer::Renderer;

    void cull_draw() override {
        osgUtil::SceneView* view = getSceneView(0);
        double start = clock_ms(CLOCK_THREAD_CPUTIME_ID);
        updateSceneView(view);
        view->inheritCullSettings(*view->getCamera());
        view->cull();
        double culled = clock_ms(CLOCK_THREAD_CPUTIME_ID);
        view->draw();
        cull_ms = culled - start, draw_ms = clock_ms(CLOCK_THREAD_CPUTIME_ID) - culled;
    }

    long visible() {
        osgUtil::Statistics statistics;
        getSceneView(0)->getStats(statistics);
        return statistics.numDrawables;
    }
};

// A pbuffer is never swapped, so nothing else would make the frame wait for its pixels, as Eyepoint's does.
struct Finish : osg::Camera::DrawCallback {
    void operator()(osg::RenderInfo&) const override { glFinish(); }
};

static TimingRenderer* add_view(osgViewer::Viewer& viewer, int view, int views) {
    osg::ref_ptr<osg::GraphicsContext::Traits> traits = new osg::GraphicsContext::Traits;
    traits->readDISPLAY();
    traits->setUndefinedScreenDetailsToDefaultScreen();
    traits->width = 320, traits->height = 180, traits->pbuffer = true, traits->doubleBuffer = false;
    osg::GraphicsContext* context = osg::GraphicsContext::createGraphicsContext(traits);
    if (!context) {
        std::fputs("cannot make a pbuffer: run under an X server, such as xvfb-run\n", stderr);
        std::exit(1);
    }
    auto* camera = new osg::Camera;
    camera->setGraphicsContext(context);
    camera->setViewport(0, 0, 320, 180);
    camera->setDrawBuffer(GL_FRONT);
    camera->setFinalDrawCallback(new Finish);
    viewer.addSlave(camera, osg::Matrix(), osg::Matrix::rotate(-view_turn_left(view, views), osg::Y_AXIS));
    auto* renderer = new TimingRenderer(camera);
    camera->setRenderer(renderer);
    return renderer;
}

int main(int count, char** words) {
    using osgViewer::Viewer;
    Arguments arguments(count, words);
    const std::map<std::string, Viewer::ThreadingModel> models = {
        {"single", Viewer::SingleThreaded}, {"cull-draw", Viewer::CullDrawThreadPerContext},
        {"draw", Viewer::DrawThreadPerContext}, {"cull-and-draw", Viewer::CullThreadPerCameraDrawThreadPerContext}};
    if (!models.count(arguments.threading)) {
        std::fputs("--threading takes single, cull-draw, draw or cull-and-draw\n", stderr);
        return 2;
    }
    Figures figures;
    double start = wall_ms();
    Scene scene(arguments);
    osg::ref_ptr<osg::Group> root = scene.quadtree(0, 0, side(arguments), side(arguments));
    root->getOrCreateStateSet()->setMode(GL_CULL_FACE, osg::StateAttribute::ON);
    root->getBound();
    figures.build_ms = wall_ms() - start;

    Viewer viewer;
    viewer.setThreadingModel(models.at(arguments.threading));
    viewer.setUseConfigureAffinity(false);
    osg::Camera* eye = viewer.getCamera();
    eye->setProjectionMatrixAsFrustum(-TAN_ACROSS * NEAR_M, TAN_ACROSS * NEAR_M, -TAN_UP * NEAR_M, TAN_UP * NEAR_M, NEAR_M, FAR_M);
    eye->setComputeNearFarMode(osg::Camera::DO_NOT_COMPUTE_NEAR_FAR);
    eye->setCullingMode(osg::Camera::VIEW_FRUSTUM_CULLING);
    std::vector<TimingRenderer*> renderers;
    for (int view = 0; view < arguments.views; view++) renderers.push_back(add_view(viewer, view, arguments.views));
    viewer.setSceneData(root);
    viewer.realize();

    for (int frame = 0; frame < arguments.frames; frame++) {
        double cpu = cpu_ms(), begun = wall_ms();
        viewer.advance();
        scene.update(frame);
        root->getBound();
        double turn = eye_turn_left(frame), pitch = eye_pitch(arguments);
        Vector place = eye_place(arguments);
        osg::Vec3d from(place[0], place[1], place[2]), nose(-std::sin(turn) * std::cos(pitch), std::cos(turn) * std::cos(pitch), std::sin(pitch));
        eye->setViewMatrixAsLookAt(from, from + nose, osg::Z_AXIS);
        viewer.updateTraversal();
        figures.update.push_back(wall_ms() - begun);
        viewer.renderingTraversals();
        figures.wall.push_back(wall_ms() - begun), figures.cpu.push_back(cpu_ms() - cpu);
        figures.cull.push_back(0), figures.dispatch.push_back(0);
        for (int view = 0; view < arguments.views && arguments.threading == "single"; view++) {
            figures.cull.back() += renderers[view]->cull_ms, figures.dispatch.back() += renderers[view]->draw_ms;
            if (Figures::is_counted(frame)) figures.visible[frame].push_back(renderers[view]->visible());
        }
    }
    figures.print();
    // Unlinking a million parents from shared children one by one would take many minutes.
    _exit(0);
}
