//! Sixteen threads that do whatever comes to mind, each buffer beside a copy that the host keeps up to date.

use std::ops::Range;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use fastrand::Rng;
use gpu_runtime::prelude::*;
use gpu_runtime::{DeviceKind, Error, Result};

use crate::kernels::{Stirring, stir, stir_on_host, stirring_on_host};
use crate::{alone, devices, seconds};

const THREADS: u64 = 16;
const BUFFERS_PER_THREAD: usize = 6;
const SERVED_LEN: usize = 33;

type Serve<'a> = &'a (dyn Fn(&[u32], u32, &mut [u32]) -> Result<()> + Sync);
type Action<'a> = fn(&mut User<'a>, &mut Mirrored) -> Result<()>;

#[test]
fn allocate_launch_drop_and_replay_at_random() -> Result<()> {
    let (_turn, devices) = (alone(), devices());
    for device in &devices {
        let worker = Stirring::build(&device.stream()?, SERVED_LEN)?.into_worker()?;
        let serve: Serve = &|x, salt, out| worker.call(x, salt, 1, out);
        let swapped = &Mutex::new(Mirrored::upload(device, vec![1])?);
        let end = Instant::now() + Duration::from_secs_f64(seconds() / devices.len() as f64);
        let steps = std::thread::scope(|scope| {
            let start = |seed| scope.spawn(move || User::new(device, serve, swapped, seed)?.work_until(end));
            let threads: Vec<_> = (0..THREADS).map(start).collect();
            threads.into_iter().map(|thread| thread.join().unwrap()).sum::<Result<usize>>()
        })?;
        swapped.lock().unwrap().check()?;
        println!("{device}: {THREADS} threads took {steps} steps");
    }
    Ok(())
}

struct Mirrored {
    buffer: Buffer<u32>,
    expected: Vec<u32>,
}

impl Mirrored {
    fn upload(stream: &Stream, expected: Vec<u32>) -> Result<Self> {
        Ok(Self { buffer: stream.upload(&expected)?, expected })
    }

    fn check(&self) -> Result<()> {
        assert!(self.buffer.to_vec()? == self.expected, "{:?} is wrong", self.buffer);
        Ok(())
    }
}

/// One thread.
struct User<'a> {
    device: &'a Device,
    serve: Serve<'a>,
    /// Where threads trade buffers that still have work queued on them.
    swapped: &'a Mutex<Mirrored>,
    random: Rng,
    streams: [Stream; 3],
    buffers: Vec<Mirrored>,
    graph: Option<(Stirring, usize)>,
}

impl<'a> User<'a> {
    /// Each with how often it is taken.
    const ACTIONS: [(Action<'a>, usize); 13] = [
        (Self::launch, 60),
        (Self::replay, 40),
        (Self::replace, 20),
        (Self::launch_on_dropped_copy, 20),
        (Self::add_up, 10),
        (Self::transfer, 5),
        (Self::trade, 10),
        (Self::join_streams, 5),
        (Self::replace_stream, 5),
        (Self::drop_graph, 1),
        (Self::call_worker, 5),
        (Self::fail, 3),
        (Self::release_memory, 1),
    ];

    fn new(device: &'a Device, serve: Serve<'a>, swapped: &'a Mutex<Mirrored>, seed: u64) -> Result<Self> {
        let streams = [Stream::clone(device), device.stream()?, device.stream()?];
        Ok(Self { device, serve, swapped, random: Rng::with_seed(seed), streams, buffers: Vec::new(), graph: None })
    }

    /// Gives the number of steps.
    fn work_until(mut self, end: Instant) -> Result<usize> {
        self.buffers = (0..BUFFERS_PER_THREAD).map(|_| self.allocate()).collect::<Result<_>>()?;
        let mut deck: Vec<_> = Self::ACTIONS.iter().flat_map(|&(action, times)| vec![action; times]).collect();
        let mut steps = 0;
        while steps == 0 || Instant::now() < end {
            self.random.shuffle(&mut deck);
            for action in &deck {
                let mut target = self.buffers.swap_remove(self.random.usize(..BUFFERS_PER_THREAD));
                action(&mut self, &mut target)?;
                self.buffers.push(target);
            }
            steps += deck.len();
        }
        self.buffers.iter().try_for_each(Mirrored::check)?;
        Ok(steps)
    }

    fn launch(&mut self, target: &mut Mirrored) -> Result<()> {
        let ((source, from, to), stream, salt) =
            (self.operands(target, usize::MAX), self.stream(), self.random.u32(..));
        let source = &self.buffers[source];
        stir_on_host(&source.expected[from.clone()], salt, &mut target.expected[to.clone()]);
        // One block is slow enough for work that is out of order to overtake it.
        let shape = Shape::grid(self.random.usize(1..4));
        stir(stream.with_shape(shape), source.buffer.slice(from), salt, target.buffer.slice_mut(to))
    }

    fn replay(&mut self, target: &mut Mirrored) -> Result<()> {
        let (mut graph, len) = match self.graph.take() {
            Some(built) => built,
            None => {
                let (optimize, len) = (self.random.choice(Optimize::ALL).unwrap(), self.length().div_ceil(16));
                (Stirring::build_with(&self.stream(), optimize, len)?, len)
            }
        };
        let ((source, from, to), salt, turns) =
            (self.operands(target, len), self.random.u32(..), self.random.usize(..3));
        let source = &self.buffers[source];
        if from.len() == len {
            stirring_on_host(&source.expected[from.clone()], salt, turns, &mut target.expected[to.clone()]);
            graph.run(source.buffer.slice(from), salt, turns, target.buffer.slice_mut(to))?;
        }
        self.graph = Some((graph, len));
        Ok(())
    }

    fn replace(&mut self, target: &mut Mirrored) -> Result<()> {
        std::mem::replace(target, self.allocate()?).check()
    }

    fn launch_on_dropped_copy(&mut self, target: &mut Mirrored) -> Result<()> {
        let (mut copy, x) = (self.stream().scratch(target.buffer.len())?, target.expected.clone());
        self.stream().copy(&target.buffer, &mut copy)?;
        stir_on_host(&x, 5, &mut target.expected);
        stir(self.stream().with_shape(Shape::grid(1)), copy, 5, &mut target.buffer)
    }

    /// A sum's blocks meet in the stream's counters.
    fn add_up(&mut self, target: &mut Mirrored) -> Result<()> {
        let (stream, source) = (self.stream(), &self.buffers[0]);
        let mut total = stream.scratch(1)?;
        gpu_kernels::sum(&stream, &source.buffer, &mut total)?;
        let expected = source.expected.iter().copied().fold(0, u32::wrapping_add);
        stir_on_host(&[expected], 0, &mut target.expected);
        stir(&stream, total, 0, target.buffer.slice_mut(..1))
    }

    fn transfer(&mut self, target: &mut Mirrored) -> Result<()> {
        let pinned = self.device.pinned(target.buffer.len())?;
        let mut pinned = self.stream().start_download(&target.buffer, pinned)?.wait()?;
        assert!(*pinned == target.expected, "a download of {:?} is wrong", target.buffer);
        pinned.reverse();
        target.expected.reverse();
        self.stream().start_upload(pinned, &mut target.buffer).map(drop)
    }

    fn trade(&mut self, target: &mut Mirrored) -> Result<()> {
        std::mem::swap(target, &mut self.swapped.lock().unwrap());
        Ok(())
    }

    fn join_streams(&mut self, _: &mut Mirrored) -> Result<()> {
        self.stream().wait_for(&self.stream().record()?)
    }

    fn replace_stream(&mut self, _: &mut Mirrored) -> Result<()> {
        self.streams[self.random.usize(1..3)] = self.device.stream()?;
        Ok(())
    }

    fn drop_graph(&mut self, target: &mut Mirrored) -> Result<()> {
        self.replay(target)?;
        self.graph = None;
        Ok(())
    }

    fn call_worker(&mut self, _: &mut Mirrored) -> Result<()> {
        let (x, salt) = ([self.random.u32(..); SERVED_LEN], self.random.u32(..));
        let (mut out, mut expected) = (x, x);
        (self.serve)(&x, salt, &mut out)?;
        stirring_on_host(&x, salt, 1, &mut expected);
        assert_eq!(out, expected);
        Ok(())
    }

    /// On a stream of its own, so that no other wait may report it.
    fn fail(&mut self, target: &mut Mirrored) -> Result<()> {
        let stream = self.device.stream()?;
        stir(&stream, &target.buffer, 0, stream.zeros(target.buffer.len() + 1)?)?;
        assert!(matches!(stream.wait(), Err(Error::KernelFailed { kernel: "stir", .. })));
        Ok(())
    }

    fn release_memory(&mut self, _: &mut Mirrored) -> Result<()> {
        if self.random.u64(..THREADS) == 0 { self.device.release_pooled_memory() } else { Ok(()) }
    }

    fn allocate(&mut self) -> Result<Mirrored> {
        let (stream, len, value) = (self.stream(), self.length(), self.random.u32(..));
        match self.random.u8(..3) {
            0 => Ok(Mirrored { buffer: stream.zeros(len)?, expected: vec![0; len] }),
            1 => {
                let mut buffer = stream.scratch(len)?;
                stream.fill(&mut buffer, value)?;
                Ok(Mirrored { buffer, expected: vec![value; len] })
            }
            _ => Mirrored::upload(&stream, (0..len as u32).map(|index| index.wrapping_mul(value)).collect()),
        }
    }

    /// Mostly short. The longest on a GPU take several threads to transfer.
    fn length(&mut self) -> usize {
        let most_bits = match self.device.kind() {
            DeviceKind::Cuda(_) => 20,
            DeviceKind::Cpu => 14,
            DeviceKind::Simulator => 7,
        };
        let bits = self.random.u32(4..=most_bits).min(self.random.u32(4..=most_bits));
        self.random.usize(1..=1 << bits)
    }

    fn stream(&mut self) -> Stream {
        self.random.choice(&self.streams).unwrap().clone()
    }

    /// Another buffer, and ranges of one length, up to `most`, in it and in `target`.
    fn operands(&mut self, target: &Mirrored, most: usize) -> (usize, Range<usize>, Range<usize>) {
        let source = self.random.usize(..self.buffers.len());
        let lengths = [self.buffers[source].buffer.len(), target.buffer.len()];
        let len = most.min(lengths[0]).min(lengths[1]);
        let [from, to] = lengths.map(|whole| self.random.usize(..=whole - len)).map(|start| start..start + len);
        (source, from, to)
    }
}
