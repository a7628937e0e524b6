//! Sums up the [effects](crate::image::effects) of the functions that a case has entered.

use std::collections::{HashMap, HashSet};

use sievert_model::record::{Dependency, DependencyKind};
use sievert_select::images::Footprint;

use super::images::function_and_image;
use crate::image::ImageOutline;
use crate::image::effects::{self, Effects};

/// How the names of the compiler's own start-up code start. No case can call that.
const START_UP: [&str; 3] = ["_GLOBAL__sub_I", "_Z41__static_initialization", "__cxx_global_var_init"];
const OF_THE_C_RUNTIME: [&str; 7] =
    ["_start", "_init", "_fini", "frame_dummy", "register_tm_clones", "deregister_tm_clones", "__do_global_dtors_aux"];
/// A framework calls these around each case, and puts all back afterwards.
const AROUND_EACH_CASE: [&str; 9] = [
    "sigaction",
    "sigaltstack",
    "signal",
    "raise",
    "siglongjmp",
    "pthread_getspecific",
    "pthread_setspecific",
    "pthread_key_create",
    "pthread_key_delete",
];

/// See [`Images::footprint`](sievert_select::images::Images::footprint). `outlines` is by image.
pub fn of(
    run: &[&Dependency],
    bare: &[&Dependency],
    framework: &[&str],
    outlines: &HashMap<&str, &ImageOutline>,
) -> Footprint {
    let bare: HashSet<&Dependency> = bare.iter().copied().collect();
    let is_frameworks = |name: &str| framework.iter().any(|start| without_mangling(name).starts_with(start));
    let mut footprint = Footprint::Nothing;
    for dependency in run.iter().filter(|dependency| dependency.kind == DependencyKind::Function) {
        let (function, image) = function_and_image(&dependency.name);
        let Some(effects) = outlines.get(image).and_then(|outline| outline.effects.as_ref()) else {
            return Footprint::Anything(format!("{image}, whose effects are not known"));
        };
        let Some(effects) = effects.get(function) else { continue };
        // A static function's name follows that of its file.
        let name = function.rsplit(':').next().unwrap_or(function);
        let is_start_up = OF_THE_C_RUNTIME.contains(&name) || START_UP.iter().any(|start| name.starts_with(start));
        let is_trusted = if effects.is_prebuilt {
            is_start_up || is_frameworks(name) || name == "main" || effects::of_import(name) == Effects::default()
        } else {
            // A template of the framework may have the project's code inlined.
            bare.contains(dependency) && (is_start_up || is_frameworks(name))
        };
        if is_trusted {
            continue;
        }
        if effects.is_prebuilt {
            return Footprint::Anything(format!("{function}, which this build has not compiled"));
        }
        if let Some(variable) = effects.variables.iter().find(|variable| !is_frameworks(variable)) {
            tracing::debug!("{function} uses the variable {variable}");
            footprint = Footprint::Variables;
        }
        for import in effects.imports.iter().filter(|import| !is_frameworks(import)) {
            if outlines.values().any(|outline| outline.exported.contains_key(import)) {
                footprint = Footprint::Variables;
                continue;
            }
            // A function of the project's other images counts by itself, if it is entered.
            let is_followed = outlines.values().any(|outline| outline.functions.contains_key(import));
            let is_undone = is_frameworks(name) && AROUND_EACH_CASE.contains(&import.as_str());
            if !is_followed && !is_undone {
                return Footprint::Anything(format!("{import}, in {function}"));
            }
        }
    }
    footprint
}

/// A name of C++ from its outermost namespace on, as in `7testing4Test3RunEv`. Any other name stays as it is.
fn without_mangling(name: &str) -> &str {
    match name.strip_prefix("_Z") {
        Some(rest) => rest.trim_start_matches(|letter: char| letter.is_ascii_uppercase()),
        None => name,
    }
}
