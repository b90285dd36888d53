"""Fortran's arrays and strings whose bounds are known only as the program runs."""
import pytest

from harness import compile_source, record

SOURCE = """module store
  integer :: total
  real(8), allocatable :: spare(:)
contains
  subroutine show(row, n, plain, word, grid)
    integer :: row(:), n, plain(n), grid(:, :)
    character(len=*) :: word
    total = n
    total = total + row(3) + plain(1) + len(word) + grid(1, 1)
  end subroutine
end module
program p
  use store
  integer, allocatable :: list(:), table(:, :), empty(:)
  integer, pointer :: shifted(:)
  list = [7, 8, 9]
  table = reshape([1, 2, 3, 4, 5, 6], [2, 3])
  allocate(shifted(-1:2), empty(0))
  shifted = 5
  call show(list, 2, list, "hi", table)
  call show(table(1, :), 3, list, "there", table(:, 2:3))
  total = total + shifted(1)
end program
"""
SPECS = ["-e", "inner=program.f90:9 row plain word grid", "-e", "outer=program.f90:22 list table empty shifted spare"]
TRUTH = [{"row": [7, 8, 9], "plain": [7, 8], "word": "hi", "grid": [[1, 2], [3, 4], [5, 6]]},
         {"row": [1, 3, 5], "plain": [7, 8, 9], "word": "there", "grid": [[3, 4], [5, 6]]},
         {"list": [7, 8, 9], "table": [[1, 2], [3, 4], [5, 6]], "empty": [], "shifted": [5] * 4, "spare": None}]


@pytest.mark.beyond_fetches
def test_arrays_are_read_through_their_descriptors(tmp_path, engine):
    program = compile_source(tmp_path, SOURCE, compiler="gfortran", suffix=".f90")
    recording = record(tmp_path, *SPECS, "-e", "indexed=program.f90:22 last=list[3] past=list[4]", program,
                       engine=engine)
    first, strided, outer = recording.hits("inner") + recording.hits("outer")
    assert first["args"] == TRUTH[0]
    assert strided["args"] == {**TRUTH[1], "row": None} and "side by side" in strided["notes"]["row"]
    assert outer["args"] == {**TRUTH[2], "shifted": None}
    assert "lower bound" in outer["notes"]["shifted"] and "not allocated" in outer["notes"]["spare"]
    assert [hit["args"] for hit in recording.hits("indexed")] == [{"last": 9, "past": None}]


def test_an_optimised_descriptor_gives_no_wrong_array(tmp_path, engine):
    program = compile_source(tmp_path, SOURCE, "-O2", "-fno-inline", compiler="gfortran", suffix=".f90")
    hits = record(tmp_path, *SPECS, program, engine=engine).hits()
    assert len(hits) == len(TRUTH)
    for hit, truth in zip(hits, TRUTH):
        assert all(value in (None, truth[name]) for name, value in hit["args"].items()), hit
