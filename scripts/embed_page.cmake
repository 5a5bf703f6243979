# Turns the files of the folder PAGE into C, in the folder OUT:
#   page_files.c      all of them, for tenon ui (src/web/page_files.h)
#   diagnosis_page.c  those that show a diagnosis, as one style and one script (src/diagnose/page.h)

function(as_c_bytes text out)
  string(HEX "${text}" hex)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
  set(${out} "\"${escaped}\"" PARENT_SCOPE)
endfunction()

# The modules of one script share their names, so their imports go.
function(join_files out)
  set(joined "")
  foreach(name ${ARGN})
    file(READ ${PAGE}/${name} text)
    string(REGEX REPLACE "\nimport [^;]*;" "" text "${text}")
    string(APPEND joined "${text}")
  endforeach()
  as_c_bytes("${joined}" bytes)
  set(${out} "${bytes}" PARENT_SCOPE)
endfunction()

file(GLOB names RELATIVE ${PAGE} ${PAGE}/*)
set(entries "")
foreach(name ${names})
  file(READ ${PAGE}/${name} text)
  as_c_bytes("${text}" bytes)
  string(APPEND entries "{\"${name}\", ${bytes}},\n")
endforeach()
file(WRITE ${OUT}/page_files.c
     "#include \"web/page_files.h\"\nconst PageFile PAGE_FILES[] = {\n${entries}{0}};\n")

join_files(style base.css plan.css)
join_files(script dom.js figures.js plan_graph.js plan_view.js findings.js diagnosis_page.js)
file(WRITE ${OUT}/diagnosis_page.c "#include \"diagnose/page.h\"
const char DIAGNOSIS_PAGE_STYLE[] = ${style};\nconst char DIAGNOSIS_PAGE_SCRIPT[] = ${script};\n")
