//! Damaged and hostile OpenFlight files.

use super::*;

/// The header is 324 bytes long, an empty vertex palette 8, and a push 4.
const FIRST_NODE: usize = 336;

fn refused(desk: &Desk, parts: &[&str]) {
    desk.run_within(1024, "check it.flt").0.failed_with(parts);
}

#[test]
fn a_file_that_is_cut_anywhere_is_named_with_an_offset() {
    let (desk, mut whole) = (Desk::new(), Document::default());
    behaviour::vehicle(&mut whole);
    let whole = whole.bytes();
    for length in 0..whole.len() {
        let said = eyepoint::check(desk.write("it.flt", &whole[..length]).path("it.flt")).to_string();
        assert!(said.contains("it.flt") && said.contains("offset "), "{length}: {said}");
    }
    refused(desk.write("it.flt", &whole[..400]), &["it.flt", "offset 324", "cut off"]);
}

#[test]
fn a_record_of_no_length_and_a_reference_to_itself_are_refused() {
    let desk = Desk::new();
    let offset = format!("offset {FIRST_NODE}");
    let mut bytes = Document::default().add(Record::group("it")).bytes();
    bytes[FIRST_NODE + 3] = 0;
    refused(desk.write("it.flt", bytes), &["it.flt", &offset, "length 0"]);
    refused(
        desk.flt("it.flt", |it| _ = it.add(Record::reference(r".\IT.FLT"))),
        &["it.flt", &offset, "itself"],
    );
    desk.flt("it.flt", |it| {
        _ = it.add(Record::new(62, 8)).children(|it| _ = it.add(Record::new(61, 8))).add(Record::new(61, 8))
    });
    refused(&desk, &["it.flt", "offset 348", "holds itself"]);
    // The circle is cut where it closes, and the rest is shown.
    desk.flt("it.flt", |it| _ = it.add(Record::reference("other.flt")).card(RED, 0.0, 0.0));
    desk.flt("other.flt", |it| _ = it.add(Record::reference("it.flt")));
    assert_mentions(&desk.facts("it.flt")["warnings"].to_string(), &["other.flt", &offset, "itself"]);
}

#[test]
fn an_index_past_its_palette_is_named_with_its_offset() {
    let desk = Desk::new();
    desk.flt("it.flt", |it| _ = it.add(Record::face(RED)).list(&[8, 48, 88]));
    refused(&desk, &["it.flt", "offset 420", "vertex palette"]);
    desk.flt("it.flt", |it| {
        it.add(Record::mesh(RED)).add(Record::pool(&square(0.0, 0.0)));
        it.children(|it| _ = it.add(Record::primitive(1, &[0, 1, 4])));
    });
    refused(&desk, &["it.flt", "offset 612", "index 4 is past its pool of 4"]);
    // These cost a face only its finish.
    desk.flt("it.flt", |it| {
        let face = Record::face(RED).with(28, [5_i16, 6]).with(44, 0).with(68, 1 << 20);
        it.add(face).corners([at(0.0, 0.0), at(1.0, 0.0), at(0.0, 1.0)]);
    });
    let said = desk.run("check it.flt").succeeded().stdout;
    let faults = ["texture index 5", "material index 6", "colour index 1048576"];
    faults
        .iter()
        .for_each(|it| assert_mentions(&said, &["it.flt", &format!("offset 456: the {it} is past")]));
}

#[test]
fn what_multiplies_or_nests_past_the_limits_is_refused() {
    let desk = Desk::new();
    desk.flt("it.flt", |it| {
        (0..100_000).for_each(|_| _ = it.add(Record::group("deep")).add(Record::new(10, 4)))
    });
    refused(&desk, &["it.flt", "offset", "limit of 512"]);
    // Each instance holds the one before twice.
    desk.flt("it.flt", |it| {
        let copy = |it: &mut Document, number: u16| _ = it.add(Record::new(61, 8).with(6, number));
        it.add(Record::new(62, 8)).children(|it| _ = it.card(RED, 0.0, 0.0));
        for number in 1..60_u16 {
            it.add(Record::new(62, 8).with(6, number))
                .children(|it| [number - 1; 2].map(|inner| copy(it, inner)));
        }
        copy(it, 59);
    });
    refused(&desk, &["it.flt", "offset", "limit of 2097152 nodes"]);
}
