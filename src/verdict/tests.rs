use super::*;
use crate::backend::Extent;
use crate::catalogue::Excuse;
use crate::compare::{Difference, Rule};
use crate::outcome::Outcome::{self, *};
use crate::outcome::Phase;
use crate::outcome::Verdict::{self, Failed, Flaky, KnownBug, UnexpectedPass};
use crate::worker::{Exposure, Observation, Problem};

fn parse(source: &str) -> anyhow::Result<KnownBugs> {
    KnownBugs::parse(source, Backends::Stock)
}

fn bugs(entry: &str) -> KnownBugs {
    parse(&format!("[[bug]]\nid = 'b/1'\ncases = '^/add'\n{entry}")).unwrap()
}

/// A case named `add`, and what is expected of it.
#[derive(Default)]
struct Scene<'a> {
    /// The outcome of each problem. A pass is none.
    outcomes: &'a [Outcome],
    phase: Option<Phase>,
    earlier: &'a [Outcome],
    delegation: Option<Extent>,
    delegation_unmet: bool,
    entry: Option<&'a str>,
    /// What the catalogue says of each problem.
    excuse: Option<Excuse>,
    exposure: Exposure,
    blames_delegate: bool,
    policy: Policy,
    baseline: Option<(BaselinePolicy, Option<BaselineEntry>)>,
}

impl Scene<'_> {
    fn judged(&self) -> Judgement {
        let problem = |outcome: &Outcome| Problem {
            phase: self.phase,
            excuse: self.excuse.clone(),
            ..Problem::new(*outcome, format!("a {outcome}"))
        };
        let problems = Vec::from_iter(self.outcomes.iter().filter(|outcome| **outcome != Pass).map(problem));
        let baseline = self.baseline.as_ref().map(|(policy, before)| (*policy, before.as_ref()));
        let bugs = &self.entry.map(bugs).unwrap_or_default();
        let expected = Expected { bugs, blames_cpu: !self.blames_delegate, policy: self.policy, baseline };
        let Self { earlier, delegation, delegation_unmet, .. } = *self;
        let observed = Observed {
            candidate: &Candidate::named("add"),
            problems: &problems,
            differences: &[],
            output: "",
            earlier,
            exposure: &self.exposure,
            delegation,
            delegation_unmet,
        };
        judge(&observed, &expected)
    }
}

fn judged(outcomes: &[Outcome], entry: Option<&str>, policy: Policy) -> Judgement {
    Scene { outcomes, entry, policy, ..Scene::default() }.judged()
}

/// The verdicts of pass, mismatch, error, unsupported, invalid, crash, timeout and skipped.
fn row(entry: Option<&str>, policy: Policy) -> String {
    let verdict = |outcome: &Outcome| {
        let judgement = judged(&[*outcome], entry, policy);
        assert_eq!(judgement.fails_run, matches!(judgement.verdict, Failed | UnexpectedPass));
        judgement.verdict.as_str()
    };
    Outcome::ALL.iter().map(verdict).collect::<Vec<_>>().join(" ")
}

const MAY_FAIL: Option<&str> = Some("expect = ['mismatch', 'pass']");
const UNLISTED: &str = "ok failed failed failed failed failed failed skipped";

#[test]
fn an_entry_excuses_only_the_outcomes_that_it_lists() {
    let usual = Policy::default();
    assert_eq!(row(None, usual), UNLISTED);
    assert_eq!(row(Some("rtol = 0.5"), usual), UNLISTED);
    assert_eq!(
        row(Some(""), usual),
        "unexpected_pass known_bug known_bug known_bug failed failed failed skipped"
    );
    assert_eq!(
        row(Some("expect = 'crash'"), usual),
        "unexpected_pass failed failed failed failed known_bug failed skipped"
    );
    assert_eq!(row(MAY_FAIL, usual), "ok known_bug failed failed failed failed failed skipped");
}

#[test]
fn without_ignoring_known_bugs_a_listed_case_must_pass() {
    let demanding = Policy { ignore_known_bugs: false, ..Policy::default() };
    assert_eq!(row(Some(""), demanding), UNLISTED);
    assert_eq!(
        row(Some("always_ignore = true"), demanding),
        "ok known_bug known_bug known_bug failed failed failed skipped"
    );
}

#[test]
fn each_ignoring_flag_covers_its_own_outcomes() {
    let policy = Policy { ignore_unsupported: true, ..Policy::default() };
    assert_eq!(row(None, policy), "ok failed failed skipped failed failed failed skipped");
    let nnapi = Policy { ignore_failed_invoke: true, ..Policy::default() };
    let in_invoke = |outcome, entry, policy| {
        Scene { outcomes: &[outcome], phase: Some(Phase::Invoke), entry, policy, ..Scene::default() }
            .judged()
            .verdict
    };
    assert_eq!(row(None, nnapi), UNLISTED);
    assert_eq!(in_invoke(Error, None, nnapi), Verdict::Skipped);
    assert_eq!(in_invoke(Error, None, Policy::default()), Failed);
    assert_eq!(in_invoke(Error, MAY_FAIL, nnapi), Failed);
    assert_eq!(in_invoke(Crash, None, nnapi), Failed);
}

#[test]
fn nothing_excuses_an_unmet_delegation() {
    let policy = Policy { ignore_unsupported: true, ..Policy::default() };
    let scene = Scene {
        outcomes: &[Unsupported],
        delegation_unmet: true,
        entry: Some(""),
        policy,
        ..Scene::default()
    };
    assert_eq!((scene.judged().verdict, scene.judged().fails_run), (Failed, true));
}

#[test]
fn every_problem_of_a_case_needs_an_excuse() {
    let ignoring = Policy { ignore_unsupported: true, ..Policy::default() };
    for (outcomes, entry, verdict) in [
        ([Mismatch, Crash], "expect = 'crash'", Failed),
        ([Mismatch, Crash], "expect = 'mismatch'", Failed),
        ([Mismatch, Crash], "expect = ['crash', 'mismatch']", KnownBug),
        ([Mismatch, Error], "message = 'a error'", Failed),
        ([Mismatch, Unsupported], "expect = 'error'", Failed),
        ([Mismatch, Unsupported], "expect = 'mismatch'", KnownBug),
    ] {
        assert_eq!(judged(&outcomes, Some(entry), ignoring).verdict, verdict, "{outcomes:?} under {entry}");
    }
}

#[test]
fn a_wrong_answer_stays_red_after_a_good_retry() {
    let after = |earlier, outcome, allow_flaky| {
        let judgement = Scene {
            outcomes: &[outcome],
            earlier,
            entry: Some("expect = ['error', 'pass']"),
            policy: Policy { allow_flaky, ..Policy::default() },
            ..Scene::default()
        }
        .judged();
        (judgement.verdict, judgement.fails_run)
    };
    assert_eq!(after(&[Crash, Mismatch], Pass, false), (Flaky, true));
    assert_eq!(after(&[Mismatch], Pass, true), (Flaky, false));
    assert_eq!(after(&[Crash], Pass, false), (Flaky, false));
    assert_eq!(after(&[Mismatch], Error, true), (Failed, true));
}

#[test]
fn cases_behind_may_fail_are_counted() {
    let could_not_fail = |outcome, entry| judged(&[outcome], entry, Policy::default()).could_not_fail;
    assert!(could_not_fail(Pass, MAY_FAIL) && could_not_fail(Mismatch, MAY_FAIL));
    assert!(
        !could_not_fail(Crash, MAY_FAIL)
            && !could_not_fail(Mismatch, Some(""))
            && !could_not_fail(Pass, None)
    );
}

#[test]
fn the_first_entry_that_fits_wins() {
    let mut list = bugs("message = 'overflow'\nwhen = { arch = 'arm', os = 'linux' }");
    list.extend(parse("[[bug]]\nid = 'b/2'\ncases = 'dd'").unwrap());
    let id = |list: &KnownBugs, name, message: Option<&str>| {
        let problem = message.map(|message| Problem::new(Error, message));
        let failure = problem.as_ref().map(|problem| Failure { problem, differences: &[], output: "" });
        list.find(&Candidate::named(name), failure).map(|bug| bug.id.clone()).unwrap_or_default()
    };
    assert_eq!(id(&list, "add", None), "b/1");
    assert_eq!(id(&list, "add", Some("an overflow")), "b/1");
    assert_eq!(id(&list, "add", Some("other words")), "b/2");
    assert_eq!(id(&list, "padd", None), "b/2");
    assert_eq!(id(&list, "mul", None), "");
    let on =
        |os: &str| list.under(&Environment { arch: "arm".into(), os: os.into(), ..Environment::default() });
    assert_eq!([id(&on("linux"), "add", None), id(&on("android"), "add", None)], ["b/1", "b/2"]);
}

#[test]
fn an_entry_can_skip_or_loosen() {
    let bug = |entry| bugs(entry).find(&Candidate::named("add"), None).unwrap().clone();
    assert!(bug("expect = ['skipped']").skips() && !bug("").skips());
    assert_eq!(
        ["expect = 'skipped'", "atol = 1", ""].map(|entry| bugs(entry).any_acts_before_running()),
        [true, true, false]
    );
    let given = Rule { rtol: Some(1.0), atol: Some(2.0), quantized_steps: Some(3.0), ..Rule::default() };
    assert_eq!(bug("rtol = 1\natol = 2\nquantized_steps = 3").loosen(Rule::default()), given);
    assert_eq!(bug("atol = 0").loosen(given), Rule { atol: Some(0.0), ..given });
}

#[test]
fn mistakes_in_a_file_are_named() {
    for (entry, words) in [
        ("expcet = ['crash']", "did you mean \"expect\"?"),
        ("expect = ['mismach']", "did you mean \"mismatch\"?"),
        ("when = { kernel = 'builtin' }", "did you mean \"kernels\"?"),
        ("expect = ['invalid']", "nothing excuses"),
        ("expect = []", "is empty"),
        ("expect = ['skipped', 'pass']", "stands alone"),
        ("expect = 'pass'\nrtol = 1", "keep one"),
        ("atol = inf", "zero or more"),
        ("atol = -1", "zero or more"),
        ("message = '('", "not a regex"),
        ("[[bug]]\nid = 'y'\ncases = ''", "would match every case"),
        ("[[bugs]]", "did you mean \"bug\"?"),
    ] {
        let error = parse(&format!("[[bug]]\nid = 'x'\ncases = 'x'\n{entry}")).unwrap_err();
        assert!(format!("{error:#}").contains(words), "{error:#}");
    }
    assert!(parse("version = 2").unwrap_err().to_string().contains("use a newer one"));
}

#[test]
fn entries_come_from_a_file_or_a_pattern() {
    let sample = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/samples/known-bugs-1.toml");
    assert!(
        KnownBugs::read(sample.as_ref(), Backends::Stock)
            .unwrap()
            .find(&Candidate::named("wrong"), None)
            .is_some()
    );
    assert!(
        KnownBugs::failing("id".into(), "dd".into()).unwrap().find(&Candidate::named("add"), None).is_some()
    );
}

#[test]
fn upstreams_table_is_built_in() {
    let all = KnownBugs::builtin().unwrap();
    let id = |compare: &str, delegate: &str, name| {
        let environment =
            Environment { compare: compare.into(), delegate: delegate.into(), ..Environment::default() };
        all.under(&environment)
            .find(&Candidate::named(name), None)
            .map(|bug| bug.id.clone())
            .unwrap_or_default()
    };
    assert_eq!(id("strict", "none", "local_response_norm_alpha=-3,beta=2"), "b/194364155");
    assert_eq!(id("upstream", "none", "conv_relu_fully_quantize=True"), "b/134594898");
    assert_eq!(id("strict", "none", "conv_relu_fully_quantize=True"), "");
    assert_eq!(
        id("strict", "nnapi", "fully_connected_constant_filter=False,shape1=[4,4],shape2=[4,1]"),
        "b/122987564"
    );
    assert_eq!(id("strict", "none", "add_dtype=tf.int32"), "");
}

fn entry(outcome: Outcome) -> BaselineEntry {
    BaselineEntry { outcome, also: [].into(), delegation: None }
}

fn revised(policy: BaselinePolicy, before: Option<Outcome>, now: Outcome, bug: Option<&str>) -> Verdict {
    Scene { outcomes: &[now], entry: bug, baseline: Some((policy, before.map(entry))), ..Scene::default() }
        .judged()
        .verdict
}

#[test]
fn against_a_baseline_only_changes_are_red() {
    let usual = BaselinePolicy::default();
    for (before, now, bug, verdict) in [
        (Some(Pass), Pass, None, Verdict::Ok),
        (Some(Pass), Pass, Some(""), Verdict::Ok),
        (Some(Crash), Crash, None, KnownBug),
        (Some(Error), Error, Some(""), KnownBug),
        (Some(Pass), Mismatch, None, Failed),
        (Some(Pass), Mismatch, MAY_FAIL, KnownBug),
        (Some(Mismatch), Crash, None, Failed),
        (Some(Mismatch), Pass, None, UnexpectedPass),
        (Some(Mismatch), Pass, MAY_FAIL, Verdict::Ok),
        (Some(Invalid), Invalid, None, Failed),
        (Some(Pass), Skipped, None, Failed),
        (Some(Error), Skipped, None, Verdict::Skipped),
        (Some(Skipped), Pass, None, Verdict::Ok),
        (None, Pass, None, Verdict::Ok),
        (None, Error, None, Failed),
    ] {
        assert_eq!(revised(usual, before, now, bug), verdict, "{before:?} to {now}");
    }
    let lenient = BaselinePolicy { only_regressions: true, ..usual };
    assert_eq!(
        [revised(lenient, Some(Error), Pass, None), revised(lenient, Some(Pass), Error, None)],
        [Verdict::Ok, Failed]
    );
    let updating = BaselinePolicy { update: true, ..usual };
    assert_eq!(
        [revised(updating, Some(Pass), Error, None), revised(updating, None, Invalid, None)],
        [KnownBug, Failed]
    );
}

#[test]
fn a_known_fault_hides_no_change_from_the_baseline_unless_it_comes_and_goes() {
    let verdict = |fault: &str, before: Option<Outcome>| {
        let exposure = Exposure { may_crash: vec![fault.into()], masked_by: None };
        let baseline = Some((BaselinePolicy::default(), before.map(entry)));
        let excuse = Some(Excuse::Fault(fault.into()));
        Scene { outcomes: &[Mismatch], excuse, exposure, baseline, ..Scene::default() }.judged().verdict
    };
    assert_eq!([verdict("sqrt_truncates", None), verdict("sqrt_truncates", Some(Pass))], [KnownBug, Failed]);
    assert_eq!(verdict("depthwise_hybrid_one_scale", Some(Pass)), KnownBug);
}

#[test]
fn what_the_cpu_kernels_are_known_for_excuses_no_delegate() {
    let verdicts = |outcome, excuse: Excuse| {
        [false, true].map(|blames_delegate| {
            let excuse = Some(excuse.clone());
            Scene { outcomes: &[outcome], excuse, blames_delegate, ..Scene::default() }.judged().verdict
        })
    };
    assert_eq!(verdicts(Mismatch, Excuse::Fault("sqrt_truncates".into())), [KnownBug, Failed]);
    assert_eq!(verdicts(Mismatch, Excuse::Fault("xnn_exp_early".into())), [KnownBug, KnownBug]);
    assert_eq!(verdicts(Error, Excuse::Refusal), [Verdict::Skipped, Failed]);
}

#[test]
fn a_baseline_outranks_ignoring_and_leaves_flakes_alone() {
    let against = |before, outcomes, earlier| {
        let policy = Policy { ignore_unsupported: true, ..Policy::default() };
        let baseline = Some((BaselinePolicy::default(), Some(entry(before))));
        let judgement = Scene { outcomes, earlier, policy, baseline, ..Scene::default() }.judged();
        (judgement.verdict, judgement.fails_run)
    };
    assert_eq!(against(Pass, &[Unsupported], &[]), (Failed, true));
    assert_eq!(against(Unsupported, &[Unsupported], &[]), (Verdict::Skipped, false));
    assert_eq!(against(Pass, &[Pass], &[Mismatch]), (Flaky, true));
    assert_eq!(against(Crash, &[Mismatch, Crash], &[]), (Failed, true));
}

#[test]
fn leaving_the_delegate_is_a_change() {
    let verdict = |policy: BaselinePolicy, was, before, is, now| {
        let baseline = Some((policy, Some(BaselineEntry { delegation: before, ..entry(was) })));

        Scene { outcomes: &[is], delegation: now, baseline, ..Scene::default() }.judged().verdict
    };
    let (usual, full, partial) = (BaselinePolicy::default(), Some(Extent::Full), Some(Extent::Partial));
    assert_eq!(verdict(usual, Pass, full, Pass, partial), Failed);
    assert_eq!(verdict(usual, Pass, partial, Pass, None), Failed);
    assert_eq!(verdict(usual, Pass, partial, Pass, full), Verdict::Ok);
    assert_eq!(verdict(usual, Pass, full, Pass, full), Verdict::Ok);
    assert_eq!(verdict(usual, Error, full, Error, None), KnownBug);
    // It looks fixed only because the CPU now does the work.
    assert_eq!(
        verdict(BaselinePolicy { only_regressions: true, ..usual }, Mismatch, full, Pass, None),
        Failed
    );
}

#[test]
fn a_baseline_reads_back_what_it_wrote() {
    let mut baseline = Baseline::default();
    (baseline.runtime, baseline.device) = ("2.23.0".into(), "linux".into());
    baseline.set(
        "add",
        "a\tb\n# c ",
        BaselineEntry { outcome: Crash, also: [Mismatch].into(), delegation: Some(Extent::Partial) },
    );
    baseline.set("#add", "", entry(Pass));
    let read = Baseline::parse(&(baseline.to_text() + "# a comment\n")).unwrap();
    assert_eq!(read, baseline);
    assert_eq!((read.get("#add", ""), read.get("add", "other")), (Some(&entry(Pass)), None));
}

#[test]
fn an_update_drops_only_what_is_gone() {
    let of = |entries: &[(&str, &str, Outcome)]| {
        let mut baseline = Baseline::default();
        entries.iter().for_each(|(suite, name, outcome)| baseline.set(suite, name, entry(*outcome)));
        baseline
    };
    let (mut stored, run) =
        (of(&[("a", "1", Pass), ("b", "1", Pass), ("b", "2", Pass)]), of(&[("b", "1", Crash)]));
    stored.absorb(&run, &[]);
    assert_eq!(stored, of(&[("a", "1", Pass), ("b", "1", Crash), ("b", "2", Pass)]));
    stored.absorb(&run, &[("b".into(), "2".into())]);
    assert_eq!(stored, of(&[("a", "1", Pass), ("b", "1", Crash)]));
}

#[test]
fn a_doubtful_baseline_is_refused() {
    let header = Baseline::default().to_text();
    for (text, words) in [
        ("pass\ta\tb".to_owned(), "not a baseline"),
        (header.replace("format 1", "format 2"), "use a newer one"),
        (format!("{header}pass a b"), "line 4: expected an outcome"),
        (format!("{header}fine\ta\tb"), "not an outcome"),
        (format!("{header}pass\ta\tb\tgpu"), "not delegated="),
        (format!("{header}pass\ta\tb\ncrash\ta\tb"), "listed twice"),
    ] {
        assert!(format!("{:#}", Baseline::parse(&text).unwrap_err()).contains(words), "{text}");
    }
}

#[test]
fn a_backend_may_have_its_own_word_for_its_kernels_but_not_a_misspelt_one() {
    let entry = |word: &str| format!("[[bug]]\nid = 'x'\nop = 'ADD'\nwhen = {{ kernels = '{word}' }}");
    let accepts = |word| {
        [Backends::Stock, Backends::Any].map(|backends| KnownBugs::parse(&entry(word), backends).is_ok())
    };
    assert_eq!(
        ["micro-cmsis", "pure-rust", "refrence"].map(accepts),
        [[true, true], [false, true], [false, false]]
    );
}

#[test]
fn other_wrong_values_are_the_delegates_only_if_it_computed_some() {
    let wrong = |wrong_values, extent: Extent| Observation {
        differences: vec![Difference { wrong_values, ..Difference::default() }],
        delegation: serde_json::from_value(serde_json::json!({ "extent": extent, "ops": 2 })).unwrap(),
        ..Observation::new(Mismatch, "wrong")
    };
    let is_alike = |count, extent| Control::new(&wrong(count, extent), &wrong(10, Extent::None)).fails_alike;
    assert!(is_alike(11, Extent::Partial) && !is_alike(50, Extent::Partial) && is_alike(50, Extent::None));
}
