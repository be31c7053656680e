//! The table of inputs, sorted into inputs, run names and remarks.

use std::io;

use nalgebra::DMatrix;

use super::{Purpose, StudyFiles, run_paths};
use crate::{
    StudyError,
    error::{InFile, invalid, listed, require},
    limits::{self, BATCH_ROWS, MAX_INPUTS},
    mapping::keys::hashes,
    source::{batches, unusable_rows},
    table::{Content, Table},
};

/// The inputs of each run.
pub struct Design {
    pub table: Table,
    /// The name of the array that the table came from.
    pub array: Option<String>,
    /// The table's columns that are inputs.
    pub columns: Vec<usize>,
    pub names: Vec<String>,
    /// The categories of each input, or none if it is a number.
    pub categories: Vec<Vec<String>>,
    /// The table's columns that may name the runs.
    pub labels: Vec<usize>,
    pub notices: Vec<String>,
}

/// What a column is for, unless the user picks the inputs.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Number,
    Category,
    /// The runs' names or numbers, or remarks.
    Label,
    /// It counts the rows, under a heading that does not say so.
    Counter,
    /// A number or a label.
    Doubtful,
}

impl Role {
    fn of(table: &Table, column: usize, files: &StudyFiles) -> Result<Self, StudyError> {
        if table.content(column) == Content::Text {
            let has_categories = table.has_categories(column).in_file(&table.path)?;
            return Ok(if has_categories { Self::Category } else { Self::Label });
        }
        let names_files = || files.fields.iter().any(|field| run_paths::uses(field, table, column));
        Ok(match (table.is_index(column)?, table.counts_rows(column)?) {
            (Some(true), _) => Self::Label,
            (_, Some(true)) => Self::Counter,
            (Some(false), Some(false)) => Self::Number,
            (None, _) if names_files() => Self::Label,
            _ => Self::Doubtful,
        })
    }
}

impl Design {
    /// The inputs are the columns in `picks`, or else each column that is no label or counter.
    /// `fields` are the columns of this table that the user picked as fields.
    pub fn new(
        mut table: Table,
        picks: &[String],
        fields: &[usize],
        files: &StudyFiles,
    ) -> Result<Self, StudyError> {
        let path = table.path.clone();
        // Some columns may turn out to be labels.
        let count = (0..table.width()).filter(|&at| table.content(at) == Content::Numbers).count();
        if picks.is_empty() && count > 2 * MAX_INPUTS {
            limits::check(count, MAX_INPUTS, "inputs").in_file(&path)?;
        }
        let others = table.filled_columns().filter(|column| !fields.contains(column));
        let roles = others.map(|column| Ok((column, Role::of(&table, column, files)?)));
        let roles: Vec<(usize, Role)> = roles.collect::<Result<_, StudyError>>()?;
        let mut notices = table.notices();
        let columns = match picks.is_empty() {
            true => unpicked(&table, &roles, fields, &mut notices)?,
            false => table.find_all(picks)?,
        };
        if let Some(&column) = columns.iter().find(|column| fields.contains(column)) {
            return Err(invalid!(
                "{} is picked both as an input and as a field",
                table.column_title(column)
            ))
            .in_file(&path);
        }
        if columns.is_empty() || table.rows() == 0 {
            return Err(invalid!("it holds no inputs; {}", table.columns())).in_file(&path);
        }
        limits::check(columns.len(), MAX_INPUTS, "inputs").in_file(&path)?;
        let is_label = |&&(column, role): &&(usize, Role)| {
            role == Role::Label || (role == Role::Counter && !columns.contains(&column))
        };
        let labels = roles.iter().filter(is_label).map(|&(column, _)| column).collect();
        let categories = columns.iter().map(|&column| encode(&mut table, column, files));
        let categories = categories.collect::<io::Result<_>>().in_file(&path)?;
        let names = table.input_names(&columns);
        Ok(Self { table, array: None, columns, names, categories, labels, notices })
    }

    pub fn runs(&self) -> usize {
        self.table.rows()
    }

    /// The inputs of some `runs`, with NaN where a run has no value.
    pub fn read(&self, runs: &[usize]) -> Result<DMatrix<f64>, StudyError> {
        let (mut values, mut row) = (DMatrix::zeros(runs.len(), self.columns.len()), 0);
        for stretch in runs.chunk_by(|run, next| run + 1 == *next) {
            let read = self.table.read(stretch[0]..stretch[0] + stretch.len(), &self.columns)?;
            values.rows_mut(row, stretch.len()).copy_from(&read);
            row += stretch.len();
        }
        Ok(values)
    }

    /// Fails if one of the `columns` of another table, which are to be fields, is an input too: it
    /// has the name of one, and the same values.
    pub fn refuse_copies(&self, table: &Table, columns: &[usize]) -> Result<(), StudyError> {
        let rows = 0..table.rows().min(self.runs()).min(BATCH_ROWS);
        let values = |table: &Table, column: usize| {
            Ok::<_, StudyError>(hashes(table.read(rows.clone(), &[column])?.iter().copied())[1])
        };
        for &column in columns {
            let name = table.name(column);
            if let Some(input) = self.names.iter().position(|input| input == name)
                && values(table, column)? == values(&self.table, self.columns[input])?
            {
                let inputs = self.table.path.display();
                let remedy = format!("choose the inputs with --inputs {inputs}:NAME,NAME");
                return Err(invalid!("its field {name} is an input too; {remedy}"))
                    .in_file(&table.path);
            }
        }
        Ok(())
    }

    /// The runs that have an input that is not usable.
    pub fn failed_runs(&self) -> Result<Vec<usize>, StudyError> {
        let mut failed = Vec::new();
        for runs in batches(0..self.runs(), BATCH_ROWS) {
            let values = self.table.read(runs.clone(), &self.columns)?;
            failed.extend(unusable_rows(&values).map(|row| runs.start + row));
        }
        Ok(failed)
    }
}

/// The inputs, where the user picks none.
fn unpicked(
    table: &Table,
    roles: &[(usize, Role)],
    fields: &[usize],
    notices: &mut Vec<String>,
) -> Result<Vec<usize>, StudyError> {
    let path = &table.path;
    let with = |wanted: &[Role]| {
        Vec::from_iter(roles.iter().filter(|(_, role)| wanted.contains(role)).map(|(at, _)| *at))
    };
    let titles = |columns: &[usize]| listed(columns.iter().map(|&at| table.column_title(at)));
    let choose = format!("choose the inputs with --inputs {}:NAME,NAME", path.display());
    let mut columns = with(&[Role::Number, Role::Category]);
    // A sweep of one input may well go 1, 2, 3.
    if let ([], [only]) = (&columns[..], &with(&[Role::Counter, Role::Doubtful])[..]) {
        columns.push(*only);
    } else if let [column, ..] = with(&[Role::Doubtful])[..] {
        let title = table.column_title(column);
        return Err(invalid!("{title} may be an input or the runs' numbers; {choose}"))
            .in_file(path);
    }
    if !fields.is_empty() && columns.len() > 1 {
        let problem = "it holds results too, so any of these may be an input or another result";
        return Err(invalid!("{problem}: {}; {choose}", titles(&columns))).in_file(path);
    }
    let mut left_out = with(&[Role::Label, Role::Counter]);
    left_out.retain(|column| !columns.contains(column) && !table.names_runs(*column));
    if !left_out.is_empty() {
        notices.push(format!("{}: not taken as inputs: {}", path.display(), titles(&left_out)));
    }
    Ok(columns)
}

/// The categories of an input's column, which `table` reads as numbers from now on.
fn encode(table: &mut Table, column: usize, files: &StudyFiles) -> io::Result<Vec<String>> {
    if table.content(column) != Content::Text {
        return Ok(Vec::new());
    }
    let title = table.column_title(column);
    let choose = format!("choose the inputs with --inputs {}:NAME,NAME", table.path.display());
    let categories = table.categories(column)?;
    require!(!categories.is_empty(), "{title} is empty; {choose}");
    require!(
        categories.len() < table.rows() || files.purpose == Purpose::Reference,
        "{title} has another text in every run, so it cannot be an input; {choose}"
    );
    table.encode(column, &categories)?;
    Ok(categories)
}
