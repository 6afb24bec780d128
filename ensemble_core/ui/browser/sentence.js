// A line of text that Python can change during a drag.

export default function ({ data, parentElement }) {
  const root = parentElement.querySelector(".root");
  root.className = `root sentence ${data.style}`;
  const update = ({ text, more }) => {
    write(root, text);
    root.title = more;
    root.classList.toggle("has-more", Boolean(more));
  };
  update(data);
  return follow(data.key, { element: root, update });
}
