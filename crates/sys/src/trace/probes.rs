//! A probe is a breakpoint at the entry of a function, which is taken out at its first hit. No file is changed for it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::OpenOptions;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::tracee::{Register, Tracee};
use crate::procfs::{self, MappedRange};

/// The instruction `int3`.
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
    /// Where the part starts in the file.
    pub offset: u64,
}

impl Mapping {
    /// `None` if that byte of the file is not in this part.
    fn address_of(&self, file_offset: u64) -> Option<u64> {
        let address = self.addresses.start + file_offset.checked_sub(self.offset)?;
        self.addresses.contains(&address).then_some(address)
    }

    fn file_offset_of(&self, address: u64) -> u64 {
        address - self.addresses.start + self.offset
    }

    fn overlaps(&self, other: &Self) -> bool {
        self.addresses.start < other.addresses.end && other.addresses.start < self.addresses.end
    }
}

#[derive(Clone, Copy)]
struct Probe {
    address: u64,
    /// The byte that the breakpoint has replaced.
    original: u8,
}

struct Planted {
    mapping: Mapping,
    /// In order of address.
    probes: Vec<Probe>,
}

/// What is known of one address space.
#[derive(Clone, Default)]
pub struct Space {
    /// The addresses of the dynamic loader's code.
    pub loader: Range<u64>,
    /// The program and its libraries, in the order of loading.
    pub images: Vec<PathBuf>,
    planted: Vec<Rc<Planted>>,
    /// It has had its probes taken out for good.
    is_cleared: bool,
}

/// The code that the kernel has mapped for a program that has just started: its own, and the dynamic loader's.
pub fn mappings(tracee: Tracee) -> io::Result<Vec<Mapping>> {
    let mut mappings = Vec::new();
    for range in procfs::read(&tracee.file("maps"))?.lines().filter_map(MappedRange::parse) {
        let path = Path::new(range.name);
        if range.is_executable() && path.is_absolute() {
            mappings.push(Mapping { path: path.into(), addresses: range.addresses, offset: range.offset });
        }
    }
    Ok(mappings)
}

impl Space {
    /// Notes the mapping, and plants probes in it if there are `entries`.
    pub fn add(&mut self, tracee: Tracee, mapping: Mapping, entries: Option<&[u64]>, entered: &mut Entered) {
        self.planted.retain(|old| !old.mapping.overlaps(&mapping));
        if !self.images.contains(&mapping.path) {
            self.images.push(mapping.path.clone());
        }
        let probes = match entries {
            Some(entries) if !self.is_cleared => plant(tracee, &mapping, entries).ok(),
            _ => None,
        };
        let Some(mut probes) = probes else {
            entered.insert(mapping.path, None);
            return;
        };
        let known = entered.entry(mapping.path.clone()).or_insert_with(|| Some(BTreeSet::new()));
        // A breakpoint of the program's own cannot be told from a probe, so its function counts as entered.
        for probe in probes.extract_if(.., |probe| probe.original == BREAKPOINT) {
            if let Some(offsets) = known {
                offsets.insert(mapping.file_offset_of(probe.address));
            }
        }
        self.planted.push(Rc::new(Planted { mapping, probes }));
    }

    /// If `tracee` has stopped at a probe, takes it out and steps back. Returns whether it had.
    pub fn hit(&self, tracee: Tracee, entered: &mut Entered) -> bool {
        let Some(next_instruction) = tracee.get(Register::Counter) else { return false };
        let address = (next_instruction as u64).wrapping_sub(1);
        let Some((mapping, probe)) = self.probe_at(address) else { return false };
        if !tracee.is_at_breakpoint() {
            return false;
        }
        if let Some(Some(offsets)) = entered.get_mut(&mapping.path) {
            offsets.insert(mapping.file_offset_of(address));
        }
        // It fails only if the thread has been killed.
        let _ = tracee.write_byte(address, probe.original);
        tracee.set(Register::Counter, address as i64);
        true
    }

    fn probe_at(&self, address: u64) -> Option<(&Mapping, Probe)> {
        let planted = self.planted.iter().find(|planted| planted.mapping.addresses.contains(&address))?;
        let position = planted.probes.binary_search_by_key(&address, |probe| probe.address).ok()?;
        Some((&planted.mapping, planted.probes[position]))
    }

    /// Takes every probe out. Other threads may be on their way to report one, so they are still recognised.
    pub fn clear(&mut self, tracee: Tracee, entered: &mut Entered) {
        if self.is_cleared {
            return;
        }
        self.is_cleared = true;
        for planted in &self.planted {
            let _ = edit_code(tracee, &mut planted.probes.clone(), |byte, probe| {
                if *byte == BREAKPOINT {
                    *byte = probe.original;
                }
            });
            entered.insert(planted.mapping.path.clone(), None);
        }
    }
}

/// Puts a breakpoint at each of `entries` that lies in `mapping`.
fn plant(tracee: Tracee, mapping: &Mapping, entries: &[u64]) -> io::Result<Vec<Probe>> {
    let addresses = entries.iter().filter_map(|entry| mapping.address_of(*entry));
    let mut probes: Vec<Probe> = addresses.map(|address| Probe { address, original: 0 }).collect();
    edit_code(tracee, &mut probes, |byte, probe| probe.original = std::mem::replace(byte, BREAKPOINT))?;
    Ok(probes)
}

/// Applies `change` to each probe and the byte of code at its address, with one read and one write for all.
fn edit_code(tracee: Tracee, probes: &mut [Probe], change: impl Fn(&mut u8, &mut Probe)) -> io::Result<()> {
    let (Some(first), Some(last)) = (probes.first(), probes.last()) else { return Ok(()) };
    let start = first.address;
    let mut code = vec![0; (last.address - start + 1) as usize];
    let memory = OpenOptions::new().read(true).write(true).open(tracee.file("mem"))?;
    memory.read_exact_at(&mut code, start)?;
    for probe in probes {
        change(&mut code[(probe.address - start) as usize], probe);
    }
    memory.write_all_at(&code, start)
}
