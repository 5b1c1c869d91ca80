//! Generated images: the digits of a seven-segment display, anywhere in the frame and under noise.

use crate::model::{CLASSES, PIXELS, SIDE};

/// The top, left, height and width of each segment, and the segments of each digit.
const SEGMENTS: [[usize; 4]; 7] =
    [[0, 0, 3, 12], [0, 9, 11, 3], [9, 9, 11, 3], [17, 0, 3, 12], [9, 0, 11, 3], [0, 0, 11, 3], [8, 0, 3, 12]];
const DIGITS: [u8; CLASSES] = [0x3F, 0x06, 0x5B, 0x4F, 0x66, 0x6D, 0x7D, 0x07, 0x7F, 0x6F];

/// `count` images, and the digit in each.
pub fn batch(random: &mut fastrand::Rng, count: usize) -> (Vec<f32>, Vec<u32>) {
    let mut images = Vec::from_iter((0..count * PIXELS).map(|_| 0.5 * random.f32() - 0.25));
    let draw = |image: &mut [f32]| {
        let (digit, down, across) =
            (random.u32(..CLASSES as u32), random.u32(2..7) as usize, random.u32(5..12) as usize);
        let lit = (0..7).filter(|segment| DIGITS[digit as usize] >> segment & 1 == 1);
        for [top, left, height, width] in lit.map(|segment| SEGMENTS[segment]) {
            for row in down + top..down + top + height {
                image[row * SIDE + across + left..][..width].iter_mut().for_each(|pixel| *pixel += 0.7);
            }
        }
        digit
    };
    let labels = images.chunks_mut(PIXELS).map(draw).collect();
    (images, labels)
}
