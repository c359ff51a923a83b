// The article's look. pandoc fills in the title and the body.
#set document(title: [$title$])
#set page(paper: "a4", margin: (x: 2cm, y: 2.2cm), numbering: "1")
#set text(size: 10pt, lang: "en")
#set par(justify: true)
#show heading: set block(above: 1.4em, below: 0.8em)
#show heading.where(level: 1): set text(size: 12pt)
#show heading.where(level: 2): set text(size: 10.5pt)
#show link: set text(fill: rgb("#1a4f8b"))

#set figure(numbering: none)
#show figure.caption: set text(size: 9pt)
#show image: picture => layout(page => {
  let height = measure(picture, width: page.width).height
  block(width: page.width * calc.min(1, 8cm / height), picture)
})

#set table(inset: (x: 5pt, y: 3pt), stroke: none)
#set table.hline(stroke: 0.4pt)
#show table.cell: set align(left)
#show table.cell.where(y: 0): strong
#show table: set text(size: 8.5pt, hyphenate: false)
#show table: set par(justify: false)
// A table that is a little too wide shrinks, and one that is much too wide wraps.
#show table: cells => layout(page => {
  let ruled = block.with(stroke: (y: 0.7pt), inset: (y: 1pt))
  let width = measure(cells).width
  if width > page.width and width < 1.2 * page.width {
    scale(page.width / width * 100%, reflow: true, ruled(width: width, cells))
  } else {
    ruled(cells)
  }
})

// A table or figure stays on one page with its source line.
#let exhibit(body, source) = block(breakable: false, width: 100%, spacing: 1.3em, {
  show figure: set block(below: 0.7em)
  set par(justify: false)
  body
  align(center, text(size: 8pt, source))
})

#align(center, block(below: 2em, par(justify: false, text(size: 17pt, weight: "bold")[$title$])))

$body$
