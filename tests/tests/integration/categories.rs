//! Inputs with categories, from the fit to the runtime.

use nirom::{
    Bounds, Family, Summary, TrainConfig, VerifyConfig, export_c, graph::Graph, nalgebra::DMatrix,
    plan, study::Study,
};
use nirom_harness::{sections, whole};
use nirom_runtime::PredictError;
use nirom_shared::category_code;

const METALS: [&str; 4] = ["brass", "copper", "steel", "tin"];

/// Runs of two numbers and one of four materials, where material m has the code `codes[m]`.
fn study(runs: usize, seed: u64, codes: [usize; 4]) -> Study {
    let bounds = ["a=1:2", "metal=0|1|2|3", "b=0:1"].map(|text| text.parse::<Bounds>().unwrap());
    let mut inputs = plan::sample(&bounds, runs, seed).unwrap();
    let values = DMatrix::from_fn(runs, 40, |run, point| {
        let [rate, shift] =
            [[1.0, 0.4], [2.2, 0.1], [0.6, 0.7], [1.5, 0.2]][inputs[(run, 1)] as usize];
        let s = point as f64 / 40.0;
        (-rate * inputs[(run, 0)] * s).exp() + shift * (2.0 * s + inputs[(run, 2)]).sin()
    });
    inputs.column_mut(1).apply(|material| *material = codes[*material as usize] as f64);
    let categories = vec![Vec::new(), METALS.map(String::from).into(), Vec::new()];
    Study::from_matrices(inputs, values).unwrap().with_categories(categories).unwrap()
}

fn pod_gp() -> TrainConfig {
    TrainConfig { family: Family::PodGp, ..TrainConfig::default() }
}

#[test]
fn the_order_of_the_names_does_not_matter() {
    let [first, second] = [[0, 1, 2, 3], [2, 0, 3, 1]].map(|codes| {
        let blob = pod_gp().train(&study(48, 0, codes)).unwrap().blob;
        let model = blob.load().unwrap();
        assert_eq!(model.ranges()[1], [0.0, 3.0]);
        codes.map(|code| whole(&model, &[1.3, code as f32, 0.6]).unwrap())
    });
    assert_eq!(first, second);
}

/// No design errs three times more than it claims, and the usual one claims under three times too much.
#[test]
fn the_claims_hold() {
    let ratios = [0, 1, 2, 3, 4].map(|seed| {
        let blob = pod_gp().train(&study(32, seed, [0, 1, 2, 3])).unwrap().blob;
        let (model, reference) = (blob.load().unwrap(), study(200, 9, [0, 1, 2, 3]));
        let result = &VerifyConfig::default().verify(&[model], &reference).unwrap()[0];
        assert!(result.runs == 200 && result.errors.nrmse < 5e-3, "{result:?}");
        assert!(result.errors.coverage.unwrap() > 0.85, "{:?}", result.errors);
        result.errors.nrmse / f64::from(Summary::of(&model).expected_nrmse)
    });
    let usual = ratios.iter().product::<f64>().powf(0.2);
    assert!(usual > 1.0 / 3.0 && ratios.iter().all(|&ratio| ratio < 3.0), "{ratios:?}");
}

#[test]
fn a_network_learns_categories() {
    let config = TrainConfig { family: Family::AeNn, ..TrainConfig::default() };
    let blob = config.train(&study(80, 0, [0, 1, 2, 3])).unwrap().blob;
    let results =
        VerifyConfig::default().verify(&[blob.load().unwrap()], &study(100, 1, [0, 1, 2, 3]));
    assert!(results.unwrap()[0].errors.nrmse < 2e-2);
}

#[test]
fn a_category_without_runs_is_unknown_and_replicates_keep_the_others() {
    let all = study(48, 0, [0, 1, 2, 3]);
    let mut runs = Vec::from_iter((0..48).filter(|&run| all.inputs()[(run, 1)] != 1.0));
    runs.push(runs[0]);
    let lacking = all.select(&runs);
    let blob = pod_gp().train(&lacking).unwrap().blob;
    let model = blob.load().unwrap();
    assert!(model.categories(1).eq(["brass", "steel", "tin"]));
    assert!(VerifyConfig::default().verify(&[model], &lacking).unwrap()[0].errors.nrmse < 5e-3);
    let next = pod_gp().suggest(&lacking, &[], 9).unwrap();
    assert!(next.column(1).iter().all(|code| [0.0, 2.0, 3.0].contains(code)), "{next}");

    // The only run of copper cannot be predicted by the model that lacks it.
    runs.extend((0..48).find(|&run| all.inputs()[(run, 1)] == 1.0));
    let pooled = pod_gp().cross_validate(&all.select(&runs), 2).unwrap();
    assert!(pooled.runs_out_of_range >= 1 && pooled.errors.nrmse < 0.1, "{pooled:?}");
}

#[test]
fn a_category_may_be_the_only_input() {
    let inputs = DMatrix::from_fn(6, 1, |run, _| (run % 3) as f64);
    let field = |code: usize, point: usize| [2.0, -1.0, 0.5][code] * (point + code) as f64;
    let study = Study::from_matrices(inputs, DMatrix::from_fn(6, 5, |run, at| field(run % 3, at)));
    let study = study.unwrap().with_categories(vec![vec!["a".into(), "b".into(), "c".into()]]);
    let blob = TrainConfig::default().train(&study.unwrap()).unwrap().blob;
    for code in 0..3 {
        let predicted = whole(&blob.load().unwrap(), &[code as f32]).unwrap()[0][4];
        assert!((f64::from(predicted) - field(code, 4)).abs() < 0.05, "{code}: {predicted}");
    }
}

#[test]
fn nothing_is_predicted_between_or_beyond_the_codes() {
    let blob = sections::with_categories_and_missing_points().encode().unwrap();
    let model = blob.load().unwrap();
    let mut scratch = vec![0.0; model.shape().extrapolation_scratch()];
    for (value, nearest) in [(0.4, 0.0), (0.6, 1.0), (-1.0, 0.0), (2.0, 1.0), (1e30, 1.0)] {
        let refusal = match value {
            0.0..1.0 => PredictError::NoSuchCategory { input: 2, value },
            _ => PredictError::OutOfRange { input: 2, value, range: [0.0, 1.0] },
        };
        assert_eq!(model.predict(&[0.0, 0.0, value], &mut scratch).unwrap_err(), refusal);
        let mut inputs = [7.0, 0.0, value];
        assert_eq!(model.extrapolate(&inputs, &mut scratch).unwrap_err(), refusal);
        model.clamp(&mut inputs);
        assert_eq!((inputs[2], model.check(&inputs)), (nearest, Ok(())));
    }
    let mut inputs = [0.0, 0.0, f32::NAN];
    model.clamp(&mut inputs);
    assert!(model.check(&inputs).is_err());
}

#[test]
fn codes_are_found_by_name_whatever_other_parts_a_blob_has() {
    let parts: [fn(&mut Graph); 5] = [
        |_| {},
        |graph| graph.std_dev = None,
        |graph| graph.sections.support = None,
        |graph| graph.sections.limits.clear(),
        |graph| graph.sections.claims.clear(),
    ];
    for remove in parts {
        let mut graph = sections::with_categories_and_missing_points();
        remove(&mut graph);
        let blob = graph.encode().unwrap();
        let model = blob.load().unwrap();
        for (input, name, code) in [
            ("c", "tin", Some(0.0)),
            ("c", "zinc", Some(1.0)),
            ("c", "zin", None),
            ("b", "tin", None),
        ] {
            assert_eq!(
                [model.category(input, name), category_code(blob.bytes(), input, name)],
                [code; 2]
            );
        }
        assert_eq!(Graph::decode(&model).unwrap().encode().unwrap(), blob);
    }
    let plain = sections::graph(0, 150, true).encode().unwrap();
    assert_eq!(category_code(plain.bytes(), "c", "tin"), None);

    nirom_runtime::include_model!(mod spill = "../../../examples/firmware/spill.nirom");
    const { assert!(spill::category("M", "tin").is_none()) };
}

#[test]
fn the_c_header_names_each_category() {
    let mut graph = sections::with_categories_and_missing_points();
    graph.sections.categories.insert(2, vec!["*/ tin".into(), "Tin!".into()]);
    let blob = graph.encode().unwrap();
    let files = export_c(&blob.load().unwrap(), blob.bytes(), "pump");
    let header = &files.iter().find(|file| file.path.ends_with("model.h")).unwrap().text;
    let constants = "#define PUMP_CATEGORY_C_TIN 0.0f\n#define PUMP_CATEGORY_C_TIN_1 1.0f\n";
    assert!(header.contains(constants), "{header}");
}
