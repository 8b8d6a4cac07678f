//! What an entry remembers of how it came about, in steady's record beside its outputs.

use super::record::RECORD;
use crate::value::{Object, Path, Properties, Step, Value};

const PREDECESSORS: &str = "predecessors";
const NEVER_FINISHED: &str = "neverFinished";
const ID: &str = "id";
const INPUTS: &str = "inputs";
const OUTPUTS: &str = "outputs";

/// Each takes a run that failed between a create and a delete.
const MOST_PREDECESSORS: usize = 4;

#[derive(Clone, Default)]
pub(super) struct Lineage {
    /// The entries that this one and they replaced, latest first. Pulumi may not have deleted them.
    pub predecessors: Vec<Predecessor>,
    /// The create failed half-way, so the program has never been given the object.
    pub never_finished: bool,
}

/// As much of an entry as it takes to find its object, and to know it again.
#[derive(Clone)]
pub(super) struct Predecessor {
    pub id: String,
    pub inputs: Properties,
    pub outputs: Properties,
}

impl Lineage {
    pub fn of(outputs: &Properties) -> Self {
        let predecessor = |at: Path| {
            Some(Predecessor {
                id: at.key(ID).find(&outputs.values)?.as_str()?.into(),
                inputs: part(outputs, &at.key(INPUTS))?,
                outputs: part(outputs, &at.key(OUTPUTS))?,
            })
        };
        Self {
            predecessors: (0..).map(place).map_while(predecessor).collect(),
            never_finished: Path::of(RECORD).key(NEVER_FINISHED).find(&outputs.values)
                == Some(&Value::Bool(true)),
        }
    }

    pub fn succeed(&mut self, latest: Option<Predecessor>) {
        self.predecessors.splice(..0, latest);
        self.predecessors.truncate(MOST_PREDECESSORS);
    }

    /// Replaces the lineage in the outputs. What was secret stays so.
    pub fn store(&self, outputs: &mut Properties) {
        let others =
            outputs.secrets.iter().filter(|path| path.top() != Some(RECORD) || path.steps().len() == 1);
        let mut secrets: Vec<Path> = others.cloned().collect();
        let Some(Value::Object(record)) = outputs.values.get_mut(RECORD) else { return };
        let mut list = Object::new();
        for (index, Predecessor { id, inputs, outputs }) in self.predecessors.iter().enumerate() {
            let mut stored = Object::from([(ID.into(), Value::String(id.clone()))]);
            for (name, side) in [(INPUTS, inputs), (OUTPUTS, outputs)] {
                let at = place(index).key(name);
                let kept = side.secrets.iter().filter(|path| path.find(&side.values).is_some());
                secrets.extend(kept.map(|path| at.steps().iter().chain(path.steps()).cloned().collect()));
                stored.insert(name.into(), Value::Object(side.values.clone()));
            }
            list.insert(index.to_string(), Value::Object(stored));
        }
        record.retain(|name, _| name != PREDECESSORS && name != NEVER_FINISHED);
        record.extend((!list.is_empty()).then(|| (PREDECESSORS.into(), Value::Object(list))));
        record.extend(self.never_finished.then(|| (NEVER_FINISHED.into(), Value::Bool(true))));
        outputs.secrets = Default::default();
        secrets.iter().for_each(|path| outputs.secrets.insert(path));
    }
}

/// They are numbered members, because one secret would make a whole list secret.
fn place(index: usize) -> Path {
    Path::of(RECORD).key(PREDECESSORS).key(&index.to_string())
}

/// The object at a path, with the secrets inside it.
fn part(whole: &Properties, at: &Path) -> Option<Properties> {
    let mut part = Properties::from(at.find(&whole.values)?.as_object()?.clone());
    let inside = whole.secrets.iter().filter_map(|path| path.steps().strip_prefix(at.steps()));
    inside.for_each(|steps: &[Step]| part.secrets.insert(&steps.iter().cloned().collect()));
    Some(part)
}
