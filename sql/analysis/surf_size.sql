-- The class of a face height in feet. The names sort by size.
create macro main.surf_size(face_ft) as
case
    when face_ft < 3 then '00-03 ft'
    when face_ft < 6 then '03-06 ft'
    when face_ft < 12 then '06-12 ft'
    when face_ft < 20 then '12-20 ft'
    when face_ft >= 20 then '20+ ft'
    else 'unreported'
end;
