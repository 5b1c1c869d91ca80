//! The models of the examples `train` and `gpt2`.

use crate::gpt2::{Config, Model};
use crate::model::{CLASSES, Classify, Network, Step};
use crate::support::*;
use crate::{checkpoint, data, reference};

/// PyTorch's losses at step 2 and at every tenth step, as `examples/train/against_pytorch.py` prints them.
const PYTORCH: [(Network, [f64; 11]); 2] = [
    (
        Network::Perceptron,
        [2.280856, 2.190498, 2.07849, 1.827562, 1.58912, 1.324951, 1.112044, 0.932136, 0.720282, 0.584124, 0.484793],
    ),
    (
        Network::Convolutional,
        [2.308481, 2.152736, 1.76682, 1.583207, 0.887523, 0.715104, 0.677479, 0.291984, 0.202521, 0.204612, 0.092948],
    ),
];

/// Without a GPU, a debug build has time for two steps.
#[test]
fn the_loss_follows_pytorch() -> Result<()> {
    let (device, steps) = gpu_toolkit::gpu().map_or((Device::cpu(), 2), |gpu| (gpu, 100));
    for (network, expected) in PYTORCH {
        let random = &mut fastrand::Rng::with_seed(1);
        let (mut weights, mut losses) = (device.upload(&network.first_weights(random))?, device.zeros(64)?);
        let mut graph = Step::build(&device, weights.len(), 64, network)?;
        for step in 1..=steps {
            let (images, labels) = data::batch(random, 64);
            graph.run(&mut weights, device.upload(&images)?, device.upload(&labels)?, 0.1, &mut losses)?;
            if step == 2 || step % 10 == 0 {
                let (loss, expected) = (f64::from(losses.to_vec()?.iter().sum::<f32>()) / 64.0, expected[step / 10]);
                let tolerance = if step == 2 { 1e-5 } else { 1e-3 };
                assert!((loss - expected).abs() < tolerance, "{network:?} has {loss}, not {expected}, at step {step}");
            }
        }
    }
    Ok(())
}

#[test]
fn inference_gives_the_logits_that_training_sees() {
    on_each_device(|device| {
        let (network, random) = (Network::Convolutional, &mut fastrand::Rng::with_seed(2));
        let (mut weights, (image, label)) = (device.upload(&network.first_weights(random))?, data::batch(random, 1));
        let (image, mut logits, mut loss) =
            (device.upload(&image)?, device.zeros(CLASSES)?, Data::poisoned(device, 1, 0));
        Classify::build(device, weights.len(), 1, network)?.run(&weights, &image, &mut logits)?;
        Step::build(device, weights.len(), 1, network)?.run(
            &mut weights,
            &image,
            device.upload(&label)?,
            0.1,
            &mut loss,
        )?;
        let shares = crate::rows::softmax_of(&Vec::from_iter(logits.to_vec()?.into_iter().map(f64::from)));
        loss.assert_close(&[-shares[label[0] as usize].ln()], 1e-6, network);
        Ok(())
    });
}

#[test]
fn checkpoints_come_back_whole_or_say_why_not() -> anyhow::Result<()> {
    let (folder, network) = (tempfile::tempdir()?, Network::Convolutional);
    let (path, weights) = (folder.path().join("weights"), network.first_weights(&mut fastrand::Rng::with_seed(3)));
    checkpoint::save(network, &weights, &path)?;
    assert!(checkpoint::write([("short".into(), vec![3], &weights[..2])], &path).is_err());
    assert!(checkpoint::save(network, &weights, folder.path()).is_err());
    assert_eq!((checkpoint::load(network, &path)?, folder.path().read_dir()?.count()), (weights.clone(), 1));

    let failure = |network| format!("{:#}", checkpoint::load(network, &path).unwrap_err());
    assert!(failure(Network::Perceptron).contains("hidden.weight"));
    std::fs::File::options().write(true).open(&path)?.set_len(1000)?;
    assert!(failure(network).contains("truncated"));
    checkpoint::write([("filters.weight".into(), vec![2], &weights[..2])], &path)?;
    assert!(failure(network).contains("is F32 [2], not F32 [8, 5, 5, 1]"));
    Ok(())
}

#[test]
fn a_small_gpt2_agrees_with_the_reference() {
    let (config, text) =
        (Config { layers: 2, heads: 2, width: 16, vocabulary: 37, context: 3, epsilon: 1e-5 }, [36, 0, 5]);
    on_each_device(|device| {
        let weights = Data::<f32>::random(device, config.tensors().pop().unwrap().range.end, 0, -0.7..0.7);
        let mut model = Model::new(device, config, device.upload(&weights.as_view().to_vec()?)?)?;
        for position in 0..3 {
            model.step(text[position], position as u32)?;
            let expected = reference::logits(config, &|index| weights.exact[index], &text[..=position]);
            assert!(reference::relative_error(model.logits.to_vec()?, &expected) < 1e-5, "at {position}");
            let chosen = expected[model.likeliest.to_vec()?[0] as usize];
            assert!(expected.iter().all(|logit| *logit <= chosen));
        }
        Ok(())
    });
}
