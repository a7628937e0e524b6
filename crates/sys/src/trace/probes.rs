//! A breakpoint at the entry of each function, which is taken out at its first hit. The program's file is not changed.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, OpenOptions};
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::tracee::{Register, Tracee};

const BREAKPOINT: u8 = 0xcc;

/// The file offsets of the functions of a program or library, in order. `None` leaves it without probes.
pub type Entries<'a> = &'a mut dyn FnMut(&Path) -> Option<Rc<[u64]>>;

/// See [`super::Trace::images`].
pub type Entered = BTreeMap<PathBuf, Option<BTreeSet<u64>>>;

/// A part of a file that is mapped as code.
#[derive(Clone)]
pub struct Mapping {
    pub path: PathBuf,
    pub addresses: Range<u64>,
    pub offset: u64,
}

struct Planted {
    mapping: Mapping,
    /// Each probe's address, and the byte that it replaced.
    probes: Vec<(u64, u8)>,
}

/// What is known of one address space.
#[derive(Clone, Default)]
pub struct Space {
    pub loader: Range<u64>,
    pub images: Vec<PathBuf>,
    planted: Vec<Rc<Planted>>,
    /// It has had its probes taken out for good.
    pub is_cleared: bool,
}

/// The code that the kernel has mapped for a program that has just started: its own, and the dynamic loader's.
pub fn mappings(tracee: Tracee) -> io::Result<Vec<Mapping>> {
    let parse = |line: &str| {
        let number = |text: &str| u64::from_str_radix(text, 16).ok();
        let [addresses, rights, offset, _, _, path] = line.splitn(6, ' ').collect::<Vec<_>>()[..] else { return None };
        let ((start, end), path) = (addresses.split_once('-')?, Path::new(path.trim_start()));
        (rights.contains('x') && path.is_absolute()).then_some(())?;
        Some(Mapping { path: path.into(), addresses: number(start)?..number(end)?, offset: number(offset)? })
    };
    Ok(String::from_utf8_lossy(&fs::read(tracee.file("maps"))?).lines().filter_map(parse).collect())
}

impl Space {
    /// Notes the mapping, and plants probes in it if there are `entries`.
    pub fn add(&mut self, tracee: Tracee, mapping: Mapping, entries: Option<&[u64]>, entered: &mut Entered) {
        let Range { start, end } = mapping.addresses;
        self.planted.retain(|old| old.mapping.addresses.end <= start || end <= old.mapping.addresses.start);
        if !self.images.contains(&mapping.path) {
            self.images.push(mapping.path.clone());
        }
        let known = entered.entry(mapping.path.clone()).or_insert_with(|| Some(BTreeSet::new()));
        match entries.filter(|_| !self.is_cleared).and_then(|entries| plant(tracee, &mapping, entries).ok()) {
            Some(mut probes) => {
                // A breakpoint of the program's own cannot be told from a probe, so its function counts as entered.
                let doubtful = probes.extract_if(.., |(_, byte)| *byte == BREAKPOINT).collect::<Vec<_>>();
                known.iter_mut().for_each(|it| it.extend(doubtful.iter().map(|(at, _)| at - start + mapping.offset)));
                self.planted.push(Rc::new(Planted { mapping, probes }));
            }
            None => *known = None,
        }
    }

    /// If `tracee` has stopped at a probe, takes it out and steps back. Returns whether it had.
    pub fn hit(&self, tracee: Tracee, entered: &mut Entered) -> bool {
        let Some(address) = tracee.get(Register::Counter).map(|next| (next as u64).wrapping_sub(1)) else {
            return false;
        };
        let Some(planted) = self.planted.iter().find(|it| it.mapping.addresses.contains(&address)) else {
            return false;
        };
        let Planted { mapping, probes } = &**planted;
        let found = probes.binary_search_by_key(&address, |(address, _)| *address);
        let Some(position) = found.ok().filter(|_| tracee.is_at_breakpoint()) else { return false };
        if let Some(Some(offsets)) = entered.get_mut(&mapping.path) {
            offsets.insert(address - mapping.addresses.start + mapping.offset);
        }
        let _ = tracee.write_byte(address, probes[position].1);
        tracee.set(Register::Counter, address as i64);
        true
    }

    /// Takes every probe out. Other threads may be on their way to report one, so they are still recognised.
    pub fn clear(&mut self, tracee: Tracee, entered: &mut Entered) {
        if std::mem::replace(&mut self.is_cleared, true) {
            return;
        }
        for planted in &self.planted {
            let mut probes = planted.probes.clone();
            let _ =
                edit(tracee, &mut probes, |byte, original| *byte = if *byte == BREAKPOINT { *original } else { *byte });
            entered.insert(planted.mapping.path.clone(), None);
        }
    }
}

fn plant(tracee: Tracee, mapping: &Mapping, entries: &[u64]) -> io::Result<Vec<(u64, u8)>> {
    let addresses =
        entries.iter().filter_map(|entry| Some(entry.checked_sub(mapping.offset)? + mapping.addresses.start));
    let mut probes: Vec<_> = addresses.filter(|it| mapping.addresses.contains(it)).map(|it| (it, BREAKPOINT)).collect();
    edit(tracee, &mut probes, std::mem::swap).map(|()| probes)
}

/// Applies `change` to the byte at each probe and the byte that the probe keeps, with one read and one write.
fn edit(tracee: Tracee, probes: &mut [(u64, u8)], change: impl Fn(&mut u8, &mut u8)) -> io::Result<()> {
    let (Some(&(first, _)), Some(&(last, _))) = (probes.first(), probes.last()) else { return Ok(()) };
    let memory = OpenOptions::new().read(true).write(true).open(tracee.file("mem"))?;
    let mut code = vec![0; (last - first + 1) as usize];
    memory.read_exact_at(&mut code, first)?;
    probes.iter_mut().for_each(|(address, kept)| change(&mut code[(*address - first) as usize], kept));
    memory.write_all_at(&code, first)
}
