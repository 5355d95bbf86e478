//! Writes every synthesised model into a folder, as seeds for a harness that mutates models.

use models::{Element, Graph, Model, Synthetic, forms};

fn main() -> std::io::Result<()> {
    let folder = std::path::PathBuf::from(std::env::args_os().nth(1).ok_or(std::io::ErrorKind::InvalidInput)?);
    std::fs::create_dir_all(&folder)?;
    let graphs = [(Graph::Increment, vec![2, 3]), (Graph::SumAndMax, vec![2, 3]), (Graph::Conv, vec![1, 4, 4, 3])];
    let known = graphs.iter().flat_map(|(graph, shape)| {
        Element::BASIC[..3].iter().map(|&element| Model::Synthetic(Synthetic::new(*graph, element, shape.clone())))
    });
    for (number, model) in forms().iter().flat_map(models::Form::models).chain(known).enumerate() {
        std::fs::write(folder.join(format!("{number}.tflite")), model.to_bytes().unwrap_or_default())?;
    }
    Ok(())
}
