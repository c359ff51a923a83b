-- What pandoc changes in the two pages, to make one article of them.

local title

local function typst(code)
  return pandoc.RawBlock("typst", code)
end

-- The first page's top heading is the title. The second's leaves only its anchors.
local function Header(heading)
  if heading.level > 1 then
    heading.level = heading.level - 1
    return heading
  end
  title = title or heading.content
  local page = heading.identifier:match("^(.-)__") -- where a link to the whole page leads
  return typst(("#metadata(none) <%s> #metadata(none) <%s>"):format(page, heading.identifier))
end

-- Apostrophes and minus signs. pandoc's own "smart" would also give --apply a dash.
local function Str(word)
  word.text = word.text:gsub("(%w)'", "%1’"):gsub("^(%(?)%-(%d)", "%1−%2")
  return word
end

-- A PDF travels without the repository's other files.
local function Link(link)
  if not (link.target:match("^#") or link.target:match("^%a+:")) then
    return link.content
  end
end

-- typst starts from the project's folder, and the pages from docs/.
local function Image(image)
  image.src = "/docs/" .. image.src
  return image
end

local function is_source_line(block)
  return block and block.t == "Para" and block.content[1].t == "Emph"
end

-- Hand each table or figure, with the source line after it, to the template's `exhibit`.
local function Blocks(blocks)
  blocks = blocks:filter(function(block) return block.format ~= "html" end) -- the comments
  local result = pandoc.Blocks({})
  while #blocks > 0 do
    local block = blocks:remove(1)
    if block.t == "Table" or block.t == "Figure" then
      local source = is_source_line(blocks[1]) and blocks:remove(1) or pandoc.Plain({})
      result:extend({ typst("#exhibit["), block, typst("]["), source, typst("]") })
    elseif block.t == "Para" and blocks[1] and blocks[1].t == "Table" then -- it introduces that
      result:extend({ typst("#block(sticky: true, width: 100%)["), block, typst("]") })
    else
      result:insert(block)
    end
  end
  return result
end

local function Meta(meta)
  meta.title = title
  return meta
end

return { { Header = Header, Str = Str, Link = Link, Image = Image, Blocks = Blocks, Meta = Meta } }
