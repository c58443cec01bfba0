/* Joins one instruction set's objects. With their groups dissolved, no later link can merge their code with another
   file's. Their initialisers and finalisers become two plain lists, which nothing runs but entries.cpp. */
FORCE_GROUP_ALLOCATION
SECTIONS
{
  .data.rel.ro.weft_lists 0 : ALIGN(8)
  {
    weft_initialisers = .;
    KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*)))
    KEEP(*(.init_array))
    QUAD(0)
    weft_finalisers = .;
    KEEP(*(SORT_BY_INIT_PRIORITY(.fini_array.*)))
    KEEP(*(.fini_array))
    QUAD(0)
  }
  /DISCARD/ : { *(.llvm_addrsig) }
}
