-- The condition rating, 0 (flat) to 4, from a face and its rating_score. `k` is the row of
-- rating_constants. With no score there is no rating, even for flat surf.
create macro rules_v1.rating(face_ft, score, k) as
case
    when score is null then null
    when face_ft < k.flat_under_ft then 0
    when score < k.thresholds[1] then 1
    when score < k.thresholds[2] then 2
    when score < k.thresholds[3] then 3
    else 4
end;
