//! Maps the columns of a manifest to their roles.

use crate::table::{Row, Table, normalise_column_name};
use crate::text::{quote_list, quote_text};
use crate::{Error, Options};

/// Columns that name an image without being a path. They are used only if no column is a path.
const IMAGE_ID_NAMES: [&str; 7] = ["imageid", "imagename", "imagefile", "img", "imgpath", "imgname", "idcode"];

/// A role that a column can have, such as path or label.
pub(super) struct Role<'a> {
    flag: &'static str,
    /// The column name given in [`Options`].
    requested_name: Option<&'a str>,
    /// The standard name, then its fallback aliases.
    default_names: &'static [&'static str],
}

impl Role<'_> {
    /// The columns that could have this role.
    pub(super) fn find_candidates(&self, header: &Row) -> Vec<usize> {
        let filter_columns = |matches: &dyn Fn(&str) -> bool| -> Vec<usize> {
            (0..header.cells.len())
                .filter(|&column| !header.get_cell(column).is_empty() && matches(header.get_cell(column)))
                .collect()
        };
        let (exact_matches, fallback) = match self.requested_name {
            Some(name) => (
                filter_columns(&|cell| cell == name),
                filter_columns(&|cell| normalise_column_name(cell) == normalise_column_name(name)),
            ),
            None => (
                filter_columns(&|cell| self.default_names.first() == Some(&normalise_column_name(cell).as_str())),
                filter_columns(&|cell| self.default_names.contains(&normalise_column_name(cell).as_str())),
            ),
        };
        let is_path = self.flag == "--path-column" && self.requested_name.is_none();
        let identifiers =
            filter_columns(&|cell| is_path && IMAGE_ID_NAMES.contains(&normalise_column_name(cell).as_str()));
        let generic_identifiers = filter_columns(&|cell| is_path && normalise_column_name(cell) == "id");
        [exact_matches, fallback, identifiers, generic_identifiers]
            .into_iter()
            .find(|columns| !columns.is_empty())
            .unwrap_or_default()
    }
}

/// All roles; index 0 is the path.
pub(super) fn list_roles(options: &Options) -> [Role<'_>; 10] {
    fn make_role<'a>(
        flag: &'static str,
        requested_name: Option<&'a String>,
        default_names: &'static [&'static str],
    ) -> Role<'a> {
        Role { flag, requested_name: requested_name.map(String::as_str), default_names }
    }
    // `label_column` implies classification and `target_column` regression, so either disables both defaults.
    let is_task_explicit = options.label_column.is_some() || options.target_column.is_some();
    let select_defaults = |default_names: &'static [&'static str]| if is_task_explicit { &[] } else { default_names };
    let make_eye_role = |index: usize, default_names| {
        make_role("--eye-columns", options.eye_columns.as_ref().map(|eyes| &eyes[index]), default_names)
    };
    [
        make_role(
            "--path-column",
            options.path_column.as_ref(),
            &["path", "file", "filename", "filepath", "image", "imagepath"],
        ),
        make_role("--label-column", options.label_column.as_ref(), select_defaults(&["label", "class"])),
        make_role("--target-column", options.target_column.as_ref(), select_defaults(&["target"])),
        make_role("--group-column", options.group_column.as_ref(), &["group"]),
        make_role("--split-column", options.split_column.as_ref(), &["split"]),
        make_role("--mask-column", options.mask_column.as_ref(), &["mask", "maskpath"]),
        make_eye_role(0, &["lefteyex", "eyeleftx", "leftx"]),
        make_eye_role(1, &["lefteyey", "eyelefty", "lefty"]),
        make_eye_role(2, &["righteyex", "eyerightx", "rightx"]),
        make_eye_role(3, &["righteyey", "eyerighty", "righty"]),
    ]
}

pub(super) struct Columns {
    pub path: usize,
    pub label: Option<usize>,
    pub target: Option<usize>,
    pub group: Option<usize>,
    pub split: Option<usize>,
    pub mask: Option<usize>,
    pub eyes: Option<[usize; 4]>,
}

impl Columns {
    pub(super) fn from_header(table: &Table, options: &Options) -> Result<Self, Error> {
        const ANNOTATIONS: std::ops::Range<usize> = 1..5;
        let (header, roles) = (&table.header, list_roles(options));
        let make_error = |problem: String| table.make_error(header, None, problem);
        let reserved_columns: Vec<usize> = roles
            .iter()
            .filter(|role| role.requested_name.is_some())
            .flat_map(|role| role.find_candidates(header))
            .collect();
        let mut column_indices = [None; 10];
        for (index, role) in roles.iter().enumerate() {
            let mut candidates = role.find_candidates(header);
            // `--target-column label` overrides that column's default role. The path column may also be the group.
            candidates
                .retain(|column| index == 0 || role.requested_name.is_some() || !reserved_columns.contains(column));
            let is_optional = options.ignore_annotations && ANNOTATIONS.contains(&index);
            column_indices[index] = match (&candidates[..], role.requested_name) {
                (&[column], _) => Some(column),
                ([], None) => None,
                _ if is_optional => None,
                ([], Some("none")) if role.flag == "--group-column" => None,
                ([], Some(name)) => {
                    let names = quote_list(header.cells.iter().filter(|cell| !cell.is_empty()));
                    return Err(make_error(format!(
                        "no column {} for {}; choose from {names}",
                        quote_text(name),
                        role.flag
                    )));
                }
                _ => {
                    let names = quote_list(candidates.iter().map(|&column| header.get_cell(column)));
                    return Err(make_error(format!(
                        "columns {names} have the same role; rename one, or use {}",
                        role.flag
                    )));
                }
            };
        }
        let [path, label, target, group, split, mask, eyes @ ..] = column_indices;
        let eyes = match eyes {
            [Some(x1), Some(y1), Some(x2), Some(y2)] => Some([x1, y1, x2, y2]),
            [None, None, None, None] => None,
            _ => {
                let names = "left_eye_x, left_eye_y, right_eye_x and right_eye_y";
                return Err(make_error(format!("some eye columns are missing; give {names}, or use --eye-columns")));
            }
        };
        let path = path.ok_or_else(|| make_error("no path column; name it with --path-column".into()))?;
        Ok(Self { path, label, target, group, split, mask, eyes })
    }

    pub(super) fn iter_numeric(&self) -> impl Iterator<Item = usize> {
        self.target.into_iter().chain(self.eyes.into_iter().flatten())
    }
}
