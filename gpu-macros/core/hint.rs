//! `core::hint`. Hints are taken as said, and change no code.

pub fn spin_loop() {}

pub fn black_box<T>(value: T) -> T {
    value
}

pub fn select_unpredictable<T>(condition: bool, then: T, otherwise: T) -> T {
    if condition { then } else { otherwise }
}

pub fn assert_unchecked(condition: bool) {}

pub fn unreachable_unchecked() -> ! {
    unreachable!()
}
