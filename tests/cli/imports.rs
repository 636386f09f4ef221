//! The import rule of `docs/architecture.md`.

use std::path::Path;

/// Each folder, and all that it may import.
const RULES: [(&str, &[&str]); 14] = [
    ("simd", &[]),
    ("mc", &["simd"]),
    ("formula", &["simd", "mc"]),
    ("io", &[]),
    ("geometry", &["simd", "mc"]),
    ("bsdf", &["simd", "mc", "formula", "io", "geometry"]),
    ("estimators", &["simd", "mc", "formula", "io"]),
    ("light", &["simd", "mc", "io", "geometry", "bsdf"]),
    ("medium", &["simd", "mc", "io", "geometry", "bsdf"]),
    ("scene", &["simd", "mc", "io", "geometry", "bsdf", "light", "medium"]),
    ("render", &["simd", "mc", "io", "geometry", "bsdf", "light", "medium", "scene"]),
    ("compare", &["simd", "mc", "io", "geometry", "bsdf", "light", "scene", "render"]),
    ("report", &["mc", "io", "bsdf", "estimators", "scene", "render", "compare"]),
    ("viewer", &["mc", "io", "geometry", "bsdf", "scene", "render", "compare", "report"]),
];

/// Every source file under `folder`, with its text less the comments.
fn sources(folder: &Path) -> Vec<(String, String)> {
    let read = |path: std::path::PathBuf| match path.extension() {
        None => sources(&path),
        Some(extension) if extension == "rs" => {
            let text = std::fs::read_to_string(&path).unwrap();
            vec![(path.display().to_string(), text.lines().filter(|line| !line.trim().starts_with("//")).collect())]
        }
        Some(_) => Vec::new(),
    };
    std::fs::read_dir(folder).unwrap().flat_map(|entry| read(entry.unwrap().path())).collect()
}

fn folder(name: &str) -> Vec<(String, String)> {
    sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(name))
}

#[test]
fn each_folder_imports_only_what_it_may_and_none_prints() {
    for (name, allowed) in RULES {
        for (path, text) in folder(name) {
            // It samples the renderer's own proposals.
            let also: &[&str] =
                if name == "estimators" && path.contains("hemisphere") { &["geometry", "bsdf"] } else { &[] };
            for import in
                text.split("crate::").skip(1).filter_map(|rest| rest.split(|c: char| !c.is_alphabetic()).next())
            {
                assert!(
                    import == name || allowed.contains(&import) || also.contains(&import),
                    "{path} imports `{import}`"
                );
            }
            assert!(!text.contains("println!") && !text.contains("print!"), "{path} prints");
        }
    }
}
