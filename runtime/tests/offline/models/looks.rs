//! OpenFlight's colours, materials and textures.

use super::*;

pub fn textured(index: i16) -> Record {
    Record::face(WHITE).with(28, index)
}

/// A colour palette whose second entry is given.
fn colors([red, green, blue]: [u8; 3]) -> Record {
    Record::new(32, 4228).with(136, [u8::MAX, blue, green, red])
}

/// It has the palette's second colour, at an intensity up to 127.
fn indexed(intensity: i32) -> Record {
    Record::face(BLACK).with(44, flags([2])).with(68, 128 + intensity)
}

pub fn write_plain(desk: &Desk, name: &str, color: [u8; 3]) {
    std::fs::create_dir_all(desk.path(name).parent().unwrap()).unwrap();
    RgbImage::from_pixel(4, 4, color.into())
        .save_with_format(desk.path(name), image::ImageFormat::Png)
        .unwrap();
}

#[test]
fn light_modes_choose_between_the_faces_colour_the_vertices_and_the_material() {
    let desk = Desk::new();
    desk.flt("it.flt", |it| {
        let material = |index: i32| Record::new(113, 84).with(4, index).with(76, 1.0_f32);
        it.palette(colors(YELLOW)).palette(material(0).with(36, [0.0_f32, 1.0, 0.0]));
        it.palette(material(1).with(60, [0.0_f32, 0.0, 1.0]));
        let blue = |x| square(x, 0.0).map(|it| Vertex { color: Some(BLUE), ..it });
        it.add(Record::face(RED))
            .corners(blue(-6.0))
            .add(Record::face(RED).with(48, 1_u8))
            .corners(blue(-3.0));
        it.add(indexed(127)).corners(square(0.0, 0.0)).add(indexed(64)).corners(square(3.0, 0.0));
        for (material, x) in [(0_i16, -3.0), (1, 0.0)] {
            it.add(Record::face(WHITE).with(48, 2_u8).with(30, material)).corners(square(x, 4.0));
        }
        it.add(Record::face(WHITE).with(40, 32_768_u16)).corners(square(0.0, -4.0));
    });
    let picture = desk.picture("it.flt");
    assert_shows(
        &picture,
        &[(-6.0, 0.0, RED), (-3.0, 0.0, BLUE), (0.0, 0.0, YELLOW), (3.0, 0.0, [129, 129, 0])],
    );
    let ([red, green, _], glowing) = (color_at(&picture, -3.0, 4.0), color_at(&picture, 0.0, 4.0));
    assert!(
        green > 60 && red < green / 2 && glowing[2] > 240 && glowing[0] < 100,
        "{red} {green} {glowing:?}"
    );
    // Half of white's light.
    assert_shows(&picture, &[(0.0, -4.0, [188; 3])]);
}

#[test]
fn each_kind_of_image_is_the_right_way_up() {
    let desk = Desk::new();
    let quarters = [[RED, GREEN], [BLUE, YELLOW]];
    let board = RgbImage::from_fn(16, 16, |x, y| quarters[y as usize / 8][x as usize / 8].into());
    board.save(desk.path("board.png")).unwrap();
    let names = ["a.rgb", "b.RGBA", "c.tga", "d.bmp", "e.dds", "f.int"];
    for (name, options) in [
        (names[0], "-c:v sgi -rle 0"),
        (names[1], "-c:v sgi -pix_fmt rgba64be"),
        (names[2], "-c:v targa"),
        (names[3], "-c:v bmp"),
        (names[5], "-c:v sgi -pix_fmt gray"),
    ] {
        desk.ffmpeg(&format!("-i board.png {options} -f image2 {name}"));
    }
    desk.tool("osgconv board.png e.dds");
    desk.flt("it.flt", |it| {
        for (index, name) in (0..).zip(names) {
            it.palette(Record::texture(index.into(), name));
            it.add(textured(index)).corners(square(f64::from(index) * 3.0 - 8.0, 0.0));
        }
    });
    let picture = desk.picture("it.flt");
    for x in [-8.0, -5.0, -2.0, 1.0, 4.0] {
        let (left, right) = (x - 0.5, x + 0.5);
        assert_shows(
            &picture,
            &[(left, 0.5, RED), (right, 0.5, GREEN), (left, -0.5, BLUE), (right, -0.5, YELLOW)],
        );
    }
    assert_shows(&picture, &[(6.5, 0.5, [76; 3]), (7.5, -0.5, [226; 3])]);
}

#[test]
fn attribute_files_clamp_alpha_cuts_out_and_a_second_layer_multiplies() {
    let desk = Desk::new();
    let halves = RgbImage::from_fn(16, 16, |x, _| [RED, GREEN][x as usize / 8].into());
    ["repeats.png", "clamps.png"].iter().for_each(|it| halves.save(desk.path(it)).unwrap());
    desk.write(
        "CLAMPS.PNG.ATTR",
        [0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 3, 3, 0, 0, 0, 0].map(i32::to_be_bytes).concat(),
    );
    // An SGI image of 2 by 2, with intensity and alpha. Its rows run upwards, and the top one is clear.
    let mut inta = [474_u16, 1, 3, 2, 2, 2].map(u16::to_be_bytes).concat();
    inta.resize(512, 0);
    desk.write("leaf.inta", [&inta[..], &[255; 6], &[0; 2]].concat());
    write_plain(&desk, "yellow.png", YELLOW);
    desk.flt("it.flt", |it| {
        for (index, name) in (0..).zip(["repeats.png", "clamps.png", "leaf.inta", "yellow.png"]) {
            it.palette(Record::texture(index, name));
        }
        for (index, x) in [(0, -6.0), (1, -3.0)] {
            it.add(textured(index)).corners(square(x, 0.0).map(|it| Vertex { uv: it.uv * 2.0, ..it }));
        }
        it.add(textured(2)).corners(square(0.0, 0.0));
        it.add(textured(3)).add(Record::new(52, 16).with(4, flags([0])).with(12, -1_i16));
        let offsets = square(3.0, 0.0).map(|corner| it.vertex(corner));
        let mirrored = [1.0_f32, 0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 1.0];
        it.children(|it| {
            _ = it.add(Record::new(72, 4).and(offsets)).add(Record::new(53, 4).and(flags([0])).and(mirrored))
        });
    });
    let picture = desk.picture("it.flt");
    assert_shows(&picture, &[(-5.75, 0.0, RED), (-2.75, 0.0, GREEN), (0.0, 0.4, BLACK), (0.0, -0.4, WHITE)]);
    assert_shows(&picture, &[(2.5, 0.0, GREEN), (3.5, 0.0, RED)]);
}

#[test]
fn a_reference_inherits_the_palettes_that_its_flags_do_not_keep() {
    let desk = Desk::new();
    write_plain(&desk, "red.png", RED);
    write_plain(&desk, "green.png", GREEN);
    desk.flt("part.flt", |it| {
        it.palette(colors(BLUE)).palette(Record::texture(0, "green.png"));
        it.add(indexed(127)).corners(square(0.0, 2.0)).add(textured(0)).corners(square(0.0, -2.0));
    });
    desk.flt("it.flt", |it| {
        it.palette(colors(YELLOW)).palette(Record::texture(0, "red.png"));
        for (kept, x) in [(flags([0, 2]), -4.0), (flags([0]), 0.0), (flags([]), 4.0)] {
            it.add(Record::reference("part.flt").with(208, kept)).add(moved(x, 0.0));
        }
    });
    let picture = desk.picture("it.flt");
    assert_shows(&picture, &[(-4.0, 2.0, BLUE), (0.0, 2.0, BLUE), (4.0, 2.0, YELLOW)]);
    assert_shows(&picture, &[(-4.0, -2.0, GREEN), (0.0, -2.0, RED), (4.0, -2.0, RED)]);
}
