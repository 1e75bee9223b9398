//! A synchronous CIGI host for `examples/scenes/cigi.toml`. It takes the image generator through its paces.

use std::error::Error;
use std::net::{SocketAddr, UdpSocket};
use std::time::Duration;

use clap::Parser;
use eyepoint::Geodetic;
use eyepoint_examples::cigi::{EntityControl, Message, Packet};

const ACTS: [&str; 7] = ["formation", "part", "dusk", "haze", "questions", "landed", "reset"];
const START: Geodetic = Geodetic::deg(44.27, -71.42, 2200.0);

/// Flies an ownship with 500 other aircraft, changes the world, asks about it, and resets it.
#[derive(Parser)]
struct Arguments {
    /// Where Start of Frame comes to.
    #[arg(long, default_value = "127.0.0.1:8005")]
    listen: SocketAddr,
    /// How many frames each act lasts.
    #[arg(long, default_value_t = 240)]
    frames: u32,
    /// How far the formation flies in each frame.
    #[arg(long, default_value_t = 1.0)]
    step_m: f64,
}

fn place(east_m: f64, north_m: f64, altitude_m: f64) -> [f64; 3] {
    let metres = START.metres_a_degree();
    [START.latitude_deg + north_m / metres.y, START.longitude_deg + east_m / metres.x, altitude_m]
}

fn fly(message: &mut Message, flown_m: f64, ownship_altitude_m: f64) {
    let aircraft =
        |id, kind, place, roll_deg| EntityControl { id, kind, place, attitude_deg: [roll_deg, 0.0, 90.0] };
    message.add_entity(aircraft(0, 0, place(flown_m, 0.0, ownship_altitude_m), 0.0));
    for id in 1..=500_u16 {
        // Wedges, one behind and above another, led from the ownship's nose.
        let (rank, file) = (f64::from((id - 1) / 20), f64::from((id - 1) % 20));
        let side = (file / 2.0).ceil() * if id % 2 == 0 { 1.0 } else { -1.0 };
        let sway = (flown_m / 90.0 + f64::from(id)).sin();
        let (ahead_m, up_m) =
            (22.0 + rank * 75.0 + side.abs() * 24.0, rank * 9.0 - 3.0 + sway * side.abs() * 0.3);
        message.add_entity(aircraft(
            id,
            1,
            place(flown_m + ahead_m, side * (15.0 + rank * 2.0), START.height_m + up_m),
            4.0 * sway as f32,
        ));
    }
}

fn set_time(message: &mut Message, date: u32, hour: u8, minute: u8) {
    message.add(
        9,
        16,
        &[(2, &[hour, minute, 0b11110]), (8, &date.to_ne_bytes()), (12, &100_f32.to_ne_bytes())],
    );
}

/// Ground height below the ownship, and its height above that.
fn ask_heights(message: &mut Message) {
    message.add(24, 32, &[(2, &1_u16.to_ne_bytes()), (4, &[0b101])]);
    message.add(24, 32, &[(2, &2_u16.to_ne_bytes()), (4, &[0b100])]);
}

fn begin(act: &str, message: &mut Message) {
    let id = 1_u16.to_ne_bytes();
    match act {
        "formation" => set_time(message, 7_152_026, 20, 45),
        "part" => {
            message.add(6, 32, &[(2, &id), (4, &[1, 0b100_0001]), (28, &(-35_f32).to_ne_bytes())]);
            message.add(5, 16, &[(2, &id), (4, &id), (7, &[1])]);
        }
        "dusk" => set_time(message, 7_162_026, 0, 15),
        "haze" => {
            set_time(message, 7_152_026, 20, 45);
            message.add(10, 32, &[(8, &600_f32.to_ne_bytes())]);
        }
        "questions" => {
            message.add(10, 32, &[(8, &80_000_f32.to_ne_bytes())]);
            ask_heights(message);
            // From the ownship to the leader's origin, and then straight down.
            message.add(25, 64, &[(2, &3_u16.to_ne_bytes()), (4, &[0b10110]), (62, &id)]);
            message.add(
                26,
                56,
                &[
                    (2, &4_u16.to_ne_bytes()),
                    (4, &[0b10]),
                    (12, &(-90_f32).to_ne_bytes()),
                    (20, &9000_f32.to_ne_bytes()),
                ],
            );
        }
        "landed" => ask_heights(message),
        _ => {}
    }
}

/// Prints a response, and returns it if it is the ground's height.
fn report(packet: Packet) -> Option<f64> {
    let (flags, metres) = (packet.bytes[4], f64::from_ne_bytes(packet.field(8)));
    match (packet.bytes[0], flags & 0b11) {
        (102, 0b11) => println!("  the ground is {metres:.2} m high"),
        (102, 0b01) => println!("  the ownship is {metres:.2} m above it"),
        (104, 0b11) => println!(
            "  a line of sight meets entity {} at {metres:.2} m",
            u16::from_ne_bytes(packet.field(6))
        ),
        (104, 0b01) => println!("  a line of sight meets the ground at {metres:.2} m"),
        (102 | 104, _) => println!("  request {} found nothing", u16::from_ne_bytes(packet.field(2))),
        _ => {}
    }
    (packet.bytes[0] == 102 && flags & 0b11 == 0b11).then_some(metres)
}

pub fn main() -> Result<(), Box<dyn Error>> {
    let Arguments { listen, frames, step_m } = Arguments::parse();
    let socket = UdpSocket::bind(listen).map_err(|cause| format!("cannot listen on {listen}: {cause}"))?;
    socket.set_read_timeout(Some(Duration::from_secs(60)))?;
    println!("waiting for Start of Frame on {}", socket.local_addr()?);
    let (mut buffer, mut tick, mut was_reset) = (vec![0; 1 << 16], 0, false);
    let (mut flown_m, mut ground_m) = (0.0, None);
    for frame in 1.. {
        let (length, image_generator) = socket
            .recv_from(&mut buffer)
            .map_err(|cause| format!("no image generator was heard: {cause}"))?;
        let Some(start) = Packet::all(&buffer[..length]).next() else { continue };
        ground_m = Packet::all(&buffer[..length]).filter_map(report).last().or(ground_m);
        let (is_operating, its_frame) = (start.bytes[5] & 0b11 == 1, u32::from_ne_bytes(start.field(8)));
        let act = ACTS[(tick / frames.max(1)) as usize];
        // Whatever an earlier host left is cleared first.
        was_reset |= !is_operating;
        let mut message = Message::new(was_reset && act != "reset", frame, its_frame, None);
        if act == "reset" && !is_operating {
            println!("frame {}: standby", its_frame - 1);
            socket.send_to(&message.0, image_generator)?;
            break;
        } else if was_reset && is_operating && act != "reset" {
            let is_aloft = ["questions", "landed"].iter().all(|it| *it != act);
            flown_m += if is_aloft { step_m } else { 0.0 };
            fly(
                &mut message,
                flown_m,
                ground_m.filter(|_| act == "landed").map_or(START.height_m, |it| it + 2.0),
            );
            if tick % frames.max(1) == 0 {
                println!("frame {}: {act}", its_frame - 1);
                begin(act, &mut message);
            }
            tick += 1;
        }
        socket.send_to(&message.0, image_generator)?;
    }
    Ok(())
}
